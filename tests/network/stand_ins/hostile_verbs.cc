// A stand-in for libibverbs that does the worst that the real one may, and aborts if it is misused. Queue pairs are
// local sockets, served by a thread in random order. It has unequal MTUs, full queues, little inlining, sources that
// are read late, writes out of order, and GPU writes that show only after a flush. HOSTILE_VERBS adds one of:
//   roce        RoCE with a sparse GID table, in place of InfiniBand
//   breaks      the ports go down after some MiB
//   no_peermem  GPU memory registers only as a dma-buf
//   lossy       writes to GPU memory vanish
//   tuned       the fabric wants the settings that is_tuned() lists
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#undef ibv_query_port

namespace {

constexpr uint32_t kLongestMessage = 20'000, kQueueDepth = 17, kRoutableGid = 5;

bool quirk(const char* name) {
  return getenv("HOSTILE_VERBS") != nullptr && strcmp(getenv("HOSTILE_VERBS"), name) == 0;
}

void demand(bool holds, const char* rule) {
  if (holds) return;
  fprintf(stderr, "hostile verbs: %s\n", rule);
  abort();
}

bool is_tuned(const ibv_qp_attr& to) {
  if (to.qp_state == IBV_QPS_INIT) return to.pkey_index == 1;
  return to.qp_state == IBV_QPS_RTR ? to.ah_attr.sl == 3 : to.timeout == 22 && to.retry_cnt == 5;
}

struct Region : ibv_mr {
  bool is_on_gpu;
};
struct Queue : ibv_cq {
  struct Entry {
    ibv_wc completion;
    uint32_t* in_use;  // the send queue's count, and how much of it this frees
    uint32_t frees;
  };
  std::deque<Entry> entries;
};
struct Packet {
  ibv_wr_opcode opcode;
  uint32_t key, bytes;
  uint64_t address;
  char data[kLongestMessage];
};
struct Pair : ibv_qp {
  struct Request {
    ibv_send_wr work;
    ibv_sge source;
    std::string inlined;
  };
  uint32_t most_inline, depth, in_use = 0, unsignalled = 0;
  int listener, in = -1, out = -1;
  std::deque<Request> sends;
  std::deque<std::pair<uint64_t, ibv_sge>> receives;
  std::vector<Packet> unplaced;
};

struct Fabric {
  std::mutex mutex;
  ibv_device devices[2] = {};
  std::map<uint32_t, Region*> regions;
  std::list<Pair*> pairs;
  std::list<Packet> unflushed;
  std::mt19937 random{static_cast<uint32_t>(getpid())};
  uint32_t next_number = 1;
  uint64_t bytes_sent = 0;
  bool has_told_of_port = false, has_thread = false;
};
Fabric& fabric = *new Fabric;

bool is_down() { return quirk("breaks") && fabric.bytes_sent > 2 << 20; }
uint16_t lid_of(const ibv_context* context) { return 11 + (context->device - fabric.devices); }
ibv_mtu mtu_of(uint32_t pid) { return pid % 2 == 0 ? IBV_MTU_1024 : IBV_MTU_4096; }

Region* find_region(uint32_t key, uint64_t address, size_t bytes) {
  const auto found = fabric.regions.find(key);
  if (found == fabric.regions.end()) return nullptr;
  const uint64_t offset = address - reinterpret_cast<uint64_t>(found->second->addr);
  demand(offset <= found->second->length && bytes <= found->second->length - offset, "an access left its region");
  return found->second;
}

// Through CUDA where the process has it.
void copy(void* to, const void* from, size_t bytes, bool with_gpu) {
  static void* stream = nullptr;
  const auto copy_async =
      reinterpret_cast<int (*)(void*, const void*, size_t, int, void*)>(dlsym(RTLD_DEFAULT, "cudaMemcpyAsync"));
  if (!with_gpu || copy_async == nullptr) return static_cast<void>(memcpy(to, from, bytes));
  if (stream == nullptr)
    reinterpret_cast<int (*)(void**, unsigned)>(dlsym(RTLD_DEFAULT, "cudaStreamCreateWithFlags"))(&stream, 1);
  demand(copy_async(to, from, bytes, 4, stream) == 0, "CUDA refused a copy");
  reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, "cudaStreamSynchronize"))(stream);
}

void complete(ibv_cq* where, const Queue::Entry& entry) {
  auto& queue = *static_cast<Queue*>(where);
  demand(std::ssize(queue.entries) < queue.cqe, "a completion queue overran");
  queue.entries.push_back(entry);
}

sockaddr_un name_of(uint32_t number, uint16_t lid) {
  sockaddr_un name{AF_UNIX, {}};
  snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "hostile-verbs-%u-%u", number, lid);
  return name;
}

// Reads the source only now. Whether the request is over.
bool transmit(Pair& pair, const Pair::Request& request, ibv_wc_status& status) {
  static Packet packet;
  const ibv_sge& source = request.source;
  const Region* region = find_region(source.lkey, source.addr, source.length);
  if (region == nullptr || is_down()) return (status = IBV_WC_RETRY_EXC_ERR), true;
  if (request.work.opcode == IBV_WR_RDMA_READ) {
    fabric.unflushed.remove_if([](const Packet& held) {
      if (find_region(held.key, held.address, held.bytes) && !quirk("lossy"))
        copy(reinterpret_cast<void*>(held.address), held.data, held.bytes, true);
      return true;
    });
    return true;
  }
  packet.opcode = request.work.opcode;
  packet.key = request.work.wr.rdma.rkey;
  packet.address = request.work.wr.rdma.remote_addr;
  packet.bytes = source.length;
  copy(packet.data, request.inlined.empty() ? reinterpret_cast<char*>(source.addr) : request.inlined.data(),
       source.length, region->is_on_gpu);
  if (send(pair.out, &packet, offsetof(Packet, data) + source.length, MSG_NOSIGNAL) < 0) {
    if (errno == EAGAIN) return false;
    status = IBV_WC_RETRY_EXC_ERR;
  }
  fabric.bytes_sent += source.length;
  return true;
}

// Writes land, last first, only just before the completion that covers them; in GPU memory, only at a read.
void take_in(Pair& pair, const Packet& packet) {
  if (packet.opcode == IBV_WR_RDMA_WRITE) return pair.unplaced.push_back(packet);
  for (; !pair.unplaced.empty(); pair.unplaced.pop_back()) {
    const Packet& write = pair.unplaced.back();
    const Region* region = find_region(write.key, write.address, write.bytes);
    if (region != nullptr && region->is_on_gpu) fabric.unflushed.push_back(write);
    if (region != nullptr && !region->is_on_gpu)
      copy(reinterpret_cast<void*>(write.address), write.data, write.bytes, false);
  }
  demand(!pair.receives.empty() && packet.bytes <= pair.receives.front().second.length, "no receive was posted");
  memcpy(reinterpret_cast<void*>(pair.receives.front().second.addr), packet.data, packet.bytes);
  ibv_wc completion{};
  completion.wr_id = pair.receives.front().first;
  completion.byte_len = packet.bytes;
  pair.receives.pop_front();
  complete(pair.recv_cq, {completion, nullptr, 0});
}

void serve(Pair& pair) {
  static Packet packet;
  if (pair.in < 0) pair.in = accept4(pair.listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  while (pair.in >= 0 && recv(pair.in, &packet, sizeof packet, 0) > 0) take_in(pair, packet);
  for (; !pair.sends.empty(); pair.sends.pop_front()) {
    const Pair::Request& request = pair.sends.front();
    ibv_wc completion;
    memset(&completion, 0xa5, sizeof completion);
    completion.wr_id = request.work.wr_id;
    completion.status = IBV_WC_SUCCESS;
    if (!transmit(pair, request, completion.status)) return;
    ++pair.unsignalled;
    if (completion.status == IBV_WC_SUCCESS && (request.work.send_flags & IBV_SEND_SIGNALED) == 0) continue;
    complete(pair.send_cq, {completion, &pair.in_use, pair.unsignalled});
    pair.unsignalled = 0;
  }
}

void run_adapter() {
  for (;; usleep(50)) {
    const std::lock_guard lock(fabric.mutex);
    if (!(fabric.has_thread = !fabric.pairs.empty())) return;
    for (Pair* pair : fabric.pairs) {
      if (fabric.random() % 3 != 0) serve(*pair);
    }
  }
}

int post_send(ibv_qp* handle, ibv_send_wr* work, ibv_send_wr**) {
  const std::lock_guard lock(fabric.mutex);
  auto& pair = *static_cast<Pair*>(handle);
  const ibv_sge source = work->sg_list[0];
  const bool is_inline = (work->send_flags & IBV_SEND_INLINE) != 0;
  demand(pair.state == IBV_QPS_RTS && source.length <= (is_inline ? pair.most_inline : kLongestMessage), "a bad send");
  if (pair.in_use == pair.depth) return ENOMEM;
  ++pair.in_use;
  pair.sends.push_back(
      {*work, source, is_inline ? std::string(reinterpret_cast<char*>(source.addr), source.length) : ""});
  return 0;
}

int post_recv(ibv_qp* pair, ibv_recv_wr* work, ibv_recv_wr**) {
  const std::lock_guard lock(fabric.mutex);
  static_cast<Pair*>(pair)->receives.emplace_back(work->wr_id, work->sg_list[0]);
  return 0;
}

int poll_cq(ibv_cq* handle, int, ibv_wc* completion) {
  std::this_thread::yield();
  const std::lock_guard lock(fabric.mutex);
  auto& entries = static_cast<Queue*>(handle)->entries;
  if (entries.empty()) return 0;
  *completion = entries.front().completion;
  if (entries.front().in_use != nullptr) *entries.front().in_use -= entries.front().frees;
  entries.pop_front();
  return 1;
}

ibv_mr* make_region(uint64_t address, size_t bytes, bool is_on_gpu) {
  const std::lock_guard lock(fabric.mutex);
  const uint32_t key = fabric.next_number++;
  return fabric.regions[key] =
             new Region{{nullptr, nullptr, reinterpret_cast<void*>(address), bytes, 0, key, key}, is_on_gpu};
}

template <class T>
T* refuse(int error) {
  errno = error;
  return nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ibv_device** ibv_get_device_list(int* count) {
  static ibv_device* list[] = {&fabric.devices[0], &fabric.devices[1], nullptr};
  *count = 2;
  return list;
}
void ibv_free_device_list(ibv_device**) {}
const char* ibv_get_device_name(ibv_device* device) { return device == fabric.devices ? "hostile0" : "hostile1"; }
ibv_context* ibv_open_device(ibv_device* device) {
  static ibv_context contexts[2];
  ibv_context& context = contexts[device - fabric.devices];
  context.device = device;
  context.async_fd = -1;
  context.ops.post_send = post_send;
  context.ops.post_recv = post_recv;
  context.ops.poll_cq = poll_cq;
  return &context;
}
int ibv_query_device(ibv_context*, ibv_device_attr* limits) {
  limits->phys_port_cnt = 2;
  limits->max_qp_wr = kQueueDepth;
  return 0;
}
int ibv_query_port(ibv_context* context, uint8_t number, _compat_ibv_port_attr* attributes) {
  const std::lock_guard lock(fabric.mutex);
  auto& port = *reinterpret_cast<ibv_port_attr*>(attributes);
  port.state = number == 2 && !is_down() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
  port.active_mtu = mtu_of(getpid());
  port.gid_tbl_len = 8;
  port.max_msg_sz = kLongestMessage;
  port.lid = quirk("roce") ? 0 : lid_of(context);
  port.link_layer = quirk("roce") ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
  return 0;
}
int _ibv_query_gid_ex(ibv_context* context, uint32_t, uint32_t index, ibv_gid_entry* entry, uint32_t, size_t) {
  if (index == 2 || index == 3 || index > kRoutableGid) return index == 2 ? EINVAL : ENODATA;
  *entry = {{{0xfe, 0x80}},
            index,
            2,
            !quirk("roce")   ? IBV_GID_TYPE_IB
            : index % 2 == 0 ? IBV_GID_TYPE_ROCE_V1
                             : IBV_GID_TYPE_ROCE_V2,
            0};
  if (index > 1) entry->gid = {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10}};
  entry->gid.raw[15] = lid_of(context);
  return 0;
}
ibv_pd* ibv_alloc_pd(ibv_context* context) {
  static ibv_pd domains[2];
  return &(domains[context->device - fabric.devices] = {context, 0});
}
ibv_mr* ibv_reg_mr_iova2(ibv_pd*, void*, size_t bytes, uint64_t address, unsigned access) {
  const bool is_on_gpu = (access & IBV_ACCESS_REMOTE_READ) != 0;
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur <= 64 << 10 && bytes > limit.rlim_cur) return refuse<ibv_mr>(ENOMEM);
  return is_on_gpu && quirk("no_peermem") ? refuse<ibv_mr>(EFAULT) : make_region(address, bytes, is_on_gpu);
}
ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, uint64_t offset, size_t bytes, uint64_t address, int, int) {
  demand(offset % 4096 == address % 4096, "a dma-buf's offset and address must share their place in a page");
  return make_region(address, bytes, true);
}
int ibv_dereg_mr(ibv_mr* region) {
  const std::lock_guard lock(fabric.mutex);
  fabric.regions.erase(region->lkey);
  delete static_cast<Region*>(region);
  return 0;
}
ibv_cq* ibv_create_cq(ibv_context* context, int entries, void*, ibv_comp_channel*, int) {
  auto* queue = new Queue();
  queue->context = context;
  queue->cqe = entries;
  return queue;
}
int ibv_destroy_cq(ibv_cq* queue) {
  delete static_cast<Queue*>(queue);
  return 0;
}
ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  if (wanted->cap.max_inline_data > (lid_of(domain->context) % 2 == 0 ? 64 : 0) ||
      wanted->cap.max_send_wr > kQueueDepth)
    return refuse<ibv_qp>(EINVAL);
  const std::lock_guard lock(fabric.mutex);
  auto* pair = new Pair();
  pair->context = domain->context;
  pair->send_cq = wanted->send_cq;
  pair->recv_cq = wanted->recv_cq;
  pair->qp_num = static_cast<uint32_t>(getpid()) << 10 | fabric.next_number++ % 1024;
  pair->most_inline = wanted->cap.max_inline_data;
  pair->depth = wanted->cap.max_send_wr;
  pair->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const sockaddr_un name = name_of(pair->qp_num, lid_of(pair->context));
  demand(bind(pair->listener, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0 &&
             listen(pair->listener, 1) == 0,
         "no socket");
  fabric.pairs.push_back(pair);
  if (!fabric.has_thread) std::thread(run_adapter).detach();
  fabric.has_thread = true;
  return pair;
}
int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* to, int) {
  const std::lock_guard lock(fabric.mutex);
  auto& pair = *static_cast<Pair*>(handle);
  static unsigned attempts = 0;
  demand(to->qp_state == pair.state + 1, "a queue pair skipped a state");
  demand(!quirk("tuned") || is_tuned(*to), "a setting was not applied");
  if (to->qp_state == IBV_QPS_RTR) {
    if (++attempts % 2 == 1) return ETIMEDOUT;
    const ibv_ah_attr& route = to->ah_attr;
    demand(route.port_num == 2 && to->path_mtu == std::min(mtu_of(getpid()), mtu_of(to->dest_qp_num >> 10)),
           "a wrong port or MTU");
    demand(quirk("roce") ? route.is_global && route.grh.sgid_index == kRoutableGid : !route.is_global, "a wrong GID");
    const sockaddr_un name = name_of(to->dest_qp_num, quirk("roce") ? route.grh.dgid.raw[15] : route.dlid);
    pair.out = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(pair.out, reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) return ENETUNREACH;
  }
  pair.state = to->qp_state;
  return 0;
}
int ibv_destroy_qp(ibv_qp* handle) {
  const std::lock_guard lock(fabric.mutex);
  auto* pair = static_cast<Pair*>(handle);
  for (const int socket : {pair->listener, pair->in, pair->out}) close(socket);
  fabric.pairs.remove(pair);
  delete pair;
  return 0;
}
int ibv_get_async_event(ibv_context*, ibv_async_event* event) {
  const std::lock_guard lock(fabric.mutex);
  if (!is_down() || fabric.has_told_of_port) return -1;
  fabric.has_told_of_port = true;
  event->event_type = IBV_EVENT_PORT_ERR;
  event->element.port_num = 2;
  return 0;
}
void ibv_ack_async_event(ibv_async_event*) {}
ibv_comp_channel* ibv_create_comp_channel(ibv_context*) { return refuse<ibv_comp_channel>(EOPNOTSUPP); }
int ibv_destroy_comp_channel(ibv_comp_channel*) { return 0; }
int ibv_get_cq_event(ibv_comp_channel*, ibv_cq**, void**) { return -1; }
void ibv_ack_cq_events(ibv_cq*, unsigned) {}
const char* ibv_event_type_str(ibv_event_type) { return "port error"; }
const char* ibv_wc_status_str(ibv_wc_status) { return "transport retry counter exceeded"; }
ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }
int ibv_fork_init() { return 0; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
