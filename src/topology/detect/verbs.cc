#include "topology/detect/verbs.h"

#include <infiniband/verbs.h>

#include <bit>
#include <cerrno>
#include <memory>

#include "topology/detect/library.h"

namespace sennit::topo {
namespace {

// Each is one bit. Slow lanes are given as the kernel gives them, before their 8b/10b coding is taken off.
double line_rate_gbps(const ibv_port_attr& port) {
  constexpr int kLanes[] = {1, 4, 8, 12, 2, 0, 0, 0, 0};
  constexpr double kLaneGbits[] = {2.5, 5, 10, 10, 14, 25, 50, 100, 0};
  return kLanes[std::countr_zero(port.active_width)] * kLaneGbits[std::countr_zero(port.active_speed)] / 8;
}

LinkLayer link_layer_of(const ibv_device& device, const ibv_port_attr& port) {
  if (device.transport_type != IBV_TRANSPORT_IB) return LinkLayer::kOtherRdma;
  return port.link_layer == IBV_LINK_LAYER_ETHERNET ? LinkLayer::kRoce : LinkLayer::kInfiniband;
}

// A driver that has dma-buf gets as far as refusing the descriptor.
bool probe_dma_buf(const OptionalLibrary& library, ibv_context* context) {
  const auto register_memory = SENNIT_FIND(library, ibv_reg_dmabuf_mr);
  ibv_pd* domain = register_memory != nullptr ? SENNIT_FIND(library, ibv_alloc_pd)(context) : nullptr;
  if (domain == nullptr) return false;
  register_memory(domain, 0, 0, 0, -1, 0);
  const bool is_there = errno != EOPNOTSUPP && errno != EPROTONOSUPPORT;
  SENNIT_FIND(library, ibv_dealloc_pd)(domain);
  return is_there;
}

VerbsDevice describe_verbs_device(const OptionalLibrary& library, ibv_context* context) {
  VerbsDevice device{{}, probe_dma_buf(library, context)};
  ibv_device_attr attributes{};
  if (SENNIT_FIND(library, ibv_query_device)(context, &attributes) != 0) return device;
  // It fills the front of today's structure.
  const auto query_port = library.find<int(ibv_context*, uint8_t, ibv_port_attr*)>("ibv_query_port");
  for (int number = 1; number <= attributes.phys_port_cnt; ++number) {
    ibv_port_attr port{};
    if (query_port(context, number, &port) != 0) continue;
    device.ports.push_back({.name = context->device->name,
                            .number = number,
                            .gbps = line_rate_gbps(port),
                            .layer = link_layer_of(*context->device, port),
                            .is_down = port.state != IBV_PORT_ACTIVE});
  }
  return device;
}

}  // namespace

std::optional<std::map<std::string, VerbsDevice>> ask_verbs(const char* library) {
  const OptionalLibrary verbs(library);
  const auto list_devices = SENNIT_FIND(verbs, ibv_get_device_list);
  if (list_devices == nullptr) return std::nullopt;
  int count = 0;
  const std::unique_ptr<ibv_device*[], void (*)(ibv_device**)> list(list_devices(&count),
                                                                    SENNIT_FIND(verbs, ibv_free_device_list));
  std::map<std::string, VerbsDevice> devices;
  for (int index = 0; list && index < count; ++index) {
    const std::unique_ptr<ibv_context, int (*)(ibv_context*)> context(SENNIT_FIND(verbs, ibv_open_device)(list[index]),
                                                                      SENNIT_FIND(verbs, ibv_close_device));
    if (context) devices[list[index]->name] = describe_verbs_device(verbs, context.get());
  }
  return devices;
}

}  // namespace sennit::topo
