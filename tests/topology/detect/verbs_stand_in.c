/* A stand-in for libibverbs.so.1 with the devices that VERBS_STAND_IN_DEVICES names, separated by spaces. Each has an
 * active HDR InfiniBand port and a 50 Gbit/s Ethernet port that is down, and takes dma-buf if VERBS_STAND_IN_DMA_BUF is
 * set. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMostDevices = 64 };

struct list {
  struct ibv_device* pointers[kMostDevices + 1];
  struct ibv_device devices[kMostDevices];
};

struct ibv_device**(ibv_get_device_list)(int* num_devices) {
  struct list* list = calloc(1, sizeof *list);
  const char* names = getenv("VERBS_STAND_IN_DEVICES");
  int count = 0;
  for (int used = 0; names && count < kMostDevices && sscanf(names, "%63s%n", list->devices[count].name, &used) == 1;
       names += used, ++count) {
    list->devices[count].transport_type = IBV_TRANSPORT_IB;
    list->pointers[count] = &list->devices[count];
  }
  *num_devices = count;
  return list->pointers;
}

void ibv_free_device_list(struct ibv_device** list) { free(list); }

struct ibv_context* ibv_open_device(struct ibv_device* device) {
  struct ibv_context* context = calloc(1, sizeof *context);
  context->device = device;
  return context;
}

int ibv_close_device(struct ibv_context* context) {
  free(context);
  return 0;
}

int ibv_query_device(struct ibv_context* context, struct ibv_device_attr* device_attr) {
  device_attr->phys_port_cnt = 2;
  return context ? 0 : EINVAL;
}

int(ibv_query_port)(struct ibv_context* context, uint8_t port_num, struct _compat_ibv_port_attr* port_attr) {
  struct ibv_port_attr* port = (struct ibv_port_attr*)port_attr;
  const int is_first = port_num == 1;
  port->state = is_first ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
  port->link_layer = is_first ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
  port->active_width = is_first ? 2 : 16;  /* four lanes, or two */
  port->active_speed = is_first ? 64 : 32; /* HDR, or EDR */
  return context ? 0 : EINVAL;
}

struct ibv_pd* ibv_alloc_pd(struct ibv_context* context) {
  struct ibv_pd* pd = calloc(1, sizeof *pd);
  pd->context = context;
  return pd;
}

int ibv_dealloc_pd(struct ibv_pd* pd) {
  free(pd);
  return 0;
}

struct ibv_mr* ibv_reg_dmabuf_mr(struct ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access) {
  (void)pd, (void)offset, (void)length, (void)iova, (void)fd, (void)access;
  errno = getenv("VERBS_STAND_IN_DMA_BUF") ? EBADF : EOPNOTSUPP;
  return NULL;
}
