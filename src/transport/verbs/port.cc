#include "transport/verbs/port.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>

#include "base/process.h"
#include "base/settings.h"
#include "transport/net/boundary.h"
#include "transport/verbs/gid.h"

namespace sennit::verbs {
namespace {

int promise_of(const ibv_gid_entry& entry) {
  return gid_promise(entry.gid.raw, entry.gid_type == IBV_GID_TYPE_ROCE_V2);
}

// The table has gaps, and a container sees only some of its entries.
std::optional<ibv_gid_entry> choose_gid(const Port& port) {
  const bool is_forced = variable(kVerbsGidIndexSetting.name) != nullptr;
  const uint32_t first = is_forced ? read_number(kVerbsGidIndexSetting, 0, 255) : 0;
  const uint32_t end = is_forced || !port.is_roce() ? first + 1 : std::min(port.attributes.gid_tbl_len, 256);
  std::optional<ibv_gid_entry> best;
  for (uint32_t index = first; index < end; ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(port.adapter->context, port.number, index, &entry, 0) != 0) continue;
    if (!best || promise_of(entry) > promise_of(*best)) best = entry;
  }
  return best;
}

// The subnet: InfiniBand's prefix, or that of the interface whose address a RoCE GID is.
uint64_t network_of(const Port& port) {
  const ibv_gid& gid = port.gid.gid;
  std::string subnet(reinterpret_cast<const char*>(gid.raw), holds_ipv4(gid.raw) ? 16 : 8);
  ifaddrs* first = nullptr;
  if (holds_ipv4(gid.raw) && getifaddrs(&first) == 0) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
      uint32_t address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr;
      if (std::memcmp(&address, &gid.raw[12], 4) != 0) continue;
      address &= reinterpret_cast<const sockaddr_in*>(entry->ifa_netmask)->sin_addr.s_addr;
      std::memcpy(&subnet[12], &address, 4);
    }
    freeifaddrs(first);
  }
  return hash_text(subnet);
}

// Both fields have a bit for each value.
uint32_t mbps_of(const ibv_port_attr& attributes) {
  constexpr uint32_t kLanes[] = {1, 4, 8, 12, 2}, kLaneMbps[] = {2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000};
  const size_t width = __builtin_ffs(attributes.active_width), speed = __builtin_ffs(attributes.active_speed);
  return width == 0 || width > std::size(kLanes) || speed == 0 ? 0 : kLanes[width - 1] * kLaneMbps[speed - 1];
}

// Returns why not, if it adds none.
std::string add_ports(ibv_device* device, const NameFilter& filter, std::vector<Port>& ports) {
  if (device->transport_type != IBV_TRANSPORT_IB) return "it is neither InfiniBand nor RoCE";
  const auto adapter = std::make_shared<Adapter>(device);
  std::string refusal = fmt::format("{} leaves it out", kVerbsDevicesSetting.name);
  for (int number = 1; number <= adapter->limits.phys_port_cnt; ++number) {
    if (!filter.admits(fmt::format("{}:{}", adapter->name, number))) continue;
    Port port{adapter,
              static_cast<uint8_t>(number),
              {},
              {},
              static_cast<uint8_t>(read_number(kVerbsServiceLevelSetting, 0, 15)),
              static_cast<uint8_t>(read_number(kVerbsTrafficClassSetting, 0, 255)),
              static_cast<uint16_t>(read_number(kVerbsPartitionSetting, 0, 65535)),
              static_cast<uint8_t>(read_number(kVerbsTimeoutSetting, 0, 31)),
              static_cast<uint8_t>(read_number(kVerbsRetriesSetting, 0, 7))};
    refusal = "its port is not active";
    if (ibv_query_port(adapter->context, port.number, &port.attributes) != 0 ||
        port.attributes.state != IBV_PORT_ACTIVE) {
      continue;
    }
    refusal =
        fmt::format("its port has no GID. Give its interface an address, or check {}", kVerbsGidIndexSetting.name);
    if (const std::optional<ibv_gid_entry> gid = choose_gid(port)) {
      port.gid = *gid;
      ports.push_back(port);
    }
  }
  return refusal;
}

}  // namespace

void fail_verb(const std::string& action, int error_number) {
  std::string text = fmt::format("could not {}: {}.", action, std::generic_category().message(error_number));
  rlimit limit{};
  if ((error_number == ENOMEM || error_number == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
      limit.rlim_cur != RLIM_INFINITY) {
    text += fmt::format(
        " The limit on locked memory (memlock) is {} KiB: raise it with `ulimit -l unlimited`, in "
        "/etc/security/limits.conf, or with `docker run --ulimit memlock=-1`.",
        limit.rlim_cur >> 10);
  }
  throw Error(SENNIT_ERROR_SYSTEM, text);
}

Adapter::Adapter(ibv_device* device) : name(ibv_get_device_name(device)), context(ibv_open_device(device)) {
  if (context == nullptr) fail_verb("open it", errno);
  fcntl(context->async_fd, F_SETFL, fcntl(context->async_fd, F_GETFL) | O_NONBLOCK);
  if (const int error = ibv_query_device(context, &limits)) fail_verb("query it", error);
  domain = ibv_alloc_pd(context);
  if (domain == nullptr) fail_verb("allocate a protection domain", errno);
}

// Relaxed ordering is safe, since nothing here looks at data before a later completion. A flush reads GPU memory.
ibv_mr* Adapter::enrol(const sennit_transport_memory& memory) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = regions_.try_emplace({memory.start, memory.bytes, memory.dma_buf}, Shared{nullptr, 0});
  if (is_new) {
    const bool is_on_gpu = memory.kind == SENNIT_TRANSPORT_CUDA_MEMORY;
    const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING |
                       (is_on_gpu ? IBV_ACCESS_REMOTE_READ : 0);
    const auto address = reinterpret_cast<uint64_t>(memory.start);
    entry->second.region = memory.dma_buf >= 0 ? ibv_reg_dmabuf_mr(domain, memory.dma_buf_offset, memory.bytes, address,
                                                                   memory.dma_buf, access)
                                               : ibv_reg_mr_iova2(domain, memory.start, memory.bytes, address, access);
    if (entry->second.region == nullptr) {
      const int error = errno;
      regions_.erase(entry);
      const char* kind = memory.dma_buf >= 0 ? "a dma-buf"
                         : is_on_gpu         ? "GPU memory (is nvidia-peermem loaded?)"
                                             : "memory";
      fail_verb(fmt::format("register {} KiB of {} with {}", memory.bytes >> 10, kind, name), error);
    }
  }
  ++entry->second.users;
  return entry->second.region;
}

void Adapter::forget(ibv_mr* region) {
  const std::lock_guard lock(mutex_);
  const auto entry = std::ranges::find_if(regions_, [&](auto& one) { return one.second.region == region; });
  if (--entry->second.users > 0) return;
  ibv_dereg_mr(region);
  regions_.erase(entry);
}

void Adapter::check_events(const ibv_qp* queue_pair) {
  const std::lock_guard lock(mutex_);
  for (ibv_async_event event{}; ibv_get_async_event(context, &event) == 0; ibv_ack_async_event(&event)) {
    const ibv_event_type type = event.event_type;
    const std::string text = fmt::format("{} reports: {}", name, ibv_event_type_str(type));
    if (type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR) {
      endings_[event.element.qp] = text;
    } else if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR) {
      endings_[nullptr] = text;
    } else if (type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_PORT_ACTIVE || type == IBV_EVENT_GID_CHANGE) {
      // Retries may outlast it.
      net::runtime_services->log(type == IBV_EVENT_PORT_ERR ? SENNIT_LOG_WARN : SENNIT_LOG_INFO,
                                 fmt::format("{}, on port {}.", text, event.element.port_num).c_str());
    }
  }
  for (const ibv_qp* ended : {static_cast<const ibv_qp*>(nullptr), queue_pair}) {
    if (const auto found = endings_.find(ended); found != endings_.end())
      throw Error(SENNIT_ERROR_SYSTEM, found->second);
  }
}

void Adapter::forget_events(const ibv_qp* queue_pair) {
  const std::lock_guard lock(mutex_);
  endings_.erase(queue_pair);
}

std::vector<Port> Port::find_all() {
  if (ibv_is_fork_initialized() == IBV_FORK_DISABLED) ibv_fork_init();
  int count = 0;
  const std::unique_ptr<ibv_device*, Destroy<ibv_free_device_list>> devices(ibv_get_device_list(&count));
  const NameFilter filter(kVerbsDevicesSetting);
  std::vector<Port> ports;
  std::string refusal = "there is no RDMA device";
  for (int i = 0; devices != nullptr && i < count; ++i) {
    ibv_device* device = devices.get()[i];
    try {
      refusal = add_ports(device, filter, ports);
    } catch (const Error& error) {
      if (error.status() != SENNIT_ERROR_SYSTEM) throw;
      refusal = error.what();
    }
    refusal = fmt::format("{}: {}", ibv_get_device_name(device), refusal);
  }
  if (ports.empty()) throw Error(SENNIT_ERROR_UNSUPPORTED, refusal);
  return ports;
}

sennit_transport_device Port::describe() const {
  sennit_transport_device device{sizeof device,
                                 {},
                                 {},
                                 network_of(*this),
                                 mbps_of(attributes),
                                 SENNIT_TRANSPORT_HOST_MEMORY | SENNIT_TRANSPORT_CUDA_MEMORY};
  store_text(device.name, is_roce() ? fmt::format("{}:{} GID {}", adapter->name, number, gid.gid_index)
                                    : fmt::format("{}:{}", adapter->name, number));
  std::error_code ignored;
  const std::string link = fmt::format("{}/device", &adapter->context->device->ibdev_path[0]);
  store_text(device.bus_id, std::filesystem::read_symlink(link, ignored).filename().string());
  return device;
}

bool Port::is_active_now() const {
  ibv_port_attr now{};
  return ibv_query_port(adapter->context, number, &now) == 0 && now.state == IBV_PORT_ACTIVE;
}

}  // namespace sennit::verbs
