#include "runtime/cuda/far_paths.h"

#include "base/log.h"
#include "base/settings.h"
#include "topology/detect/detect.h"
#include "topology/routes.h"
#include "transport/net/trial.h"

namespace sennit::gpu {
namespace {

// GPUs that are equally near to several NICs are dealt out over them.
net::Remoteness remoteness_from(const std::string& bus_id) {
  const topo::Machine& machine = topo::this_machine();
  const int gpu = machine.find_bus_id(bus_id);
  if (gpu == topo::kNoNode || machine.nodes[gpu].kind != topo::NodeKind::kGpu) return nullptr;
  return [&machine, gpu, routes = std::make_shared<topo::Routes>(machine)](const sennit_transport_device& device) {
    const int nic = device.bus_id[0] != '\0' ? machine.find_bus_id(device.bus_id) : topo::kNoNode;
    if (nic == topo::kNoNode) return static_cast<int>(topo::Distance::kSys) + 1;
    return nic == routes->nearest_port(gpu).node ? 0 : static_cast<int>(routes->path(gpu, nic).distance);
  };
}

}  // namespace

FarPaths::FarPaths(Setup setup, net::Network& network)
    : setup_(std::move(setup)),
      network_(network),
      proxy_(network.serve_gpu(setup_.layout, remoteness_from(setup_.bus_id), setup_.on_proxy_start)) {
  std::string obstacle;
  for (const net::Transport* transport : network.transports()) {
    for (const sennit_transport_device& device : transport->devices) {
      const std::string own = obstacle_to_gpu_direct(device);
      if (obstacle.empty()) obstacle = own;
      if (!own.empty() || slots_ != nullptr) continue;
      // Now, since the first use may fall beside a spinning kernel.
      slots_.reset(driver().allocate(slots_bytes()));
      const int file = driver().export_dma_buf(slots_.get(), slots_bytes());
      if (file >= 0) dma_buf_ = {file, "export GPU memory"};
    }
  }
  if (slots_ == nullptr) {
    log(LogLevel::kInfo, "rank {} sends GPU data to other machines through pinned host memory: {}.", setup_.rank,
        obstacle);
  }
}

std::string FarPaths::obstacle_to_gpu_direct(const sennit_transport_device& device) const {
  if (setup_.gpu_direct == false) return fmt::format("{} is 0", kGpuDirectSetting.name);
  if ((device.memory_kinds & SENNIT_TRANSPORT_CUDA_MEMORY) == 0) return "the transport takes no GPU memory";
  // A transport that names no NIC chooses its own.
  if (setup_.gpu_direct == true || device.bus_id[0] == '\0') return "";
  const topo::Machine& machine = topo::this_machine();
  const int gpu = machine.find_bus_id(setup_.bus_id), nic = machine.find_bus_id(device.bus_id);
  if (gpu == topo::kNoNode || nic == topo::kNoNode || machine.nodes[nic].ports.empty()) {
    return fmt::format("the PCIe path to {} is not known", &device.name[0]);
  }
  const topo::GpuDirect verdict = topo::Routes(machine).gpu_direct(gpu, {nic, 0});
  return verdict.pays ? "" : fmt::format("for {}, {}", &device.name[0], verdict.reason);
}

std::optional<sennit_transport_memory> FarPaths::gpu_slots_for(const net::Wire& wire) {
  std::optional<sennit_transport_memory> slots;
  for (const int device : wire.devices()) {
    const std::optional<sennit_transport_memory> own = gpu_slots_for(wire.transport(), device);
    if (!own || (slots && slots->dma_buf != own->dma_buf)) return std::nullopt;
    slots = own;
  }
  return slots;
}

std::optional<sennit_transport_memory> FarPaths::gpu_slots_for(const net::Transport& transport, int device) {
  const auto [entry, is_new] = tried_.try_emplace({&transport, device});
  if (!is_new) return entry->second;
  std::string obstacle = obstacle_to_gpu_direct(transport.devices[device]);
  const auto download = [&](void* to, const void* from, size_t bytes) {
    driver().copy(to, from, bytes, setup_.stream);
    driver().synchronize(setup_.stream);
  };
  // No peer has these slots yet.
  const size_t unused = host_bytes();
  const bool is_worth_trying = obstacle.empty();
  for (const bool by_dma_buf : {true, false}) {
    if (!is_worth_trying || (by_dma_buf && !dma_buf_)) continue;
    const sennit_transport_memory all{
        sizeof all, slots_.get(), slots_bytes(), SENNIT_TRANSPORT_CUDA_MEMORY, by_dma_buf ? dma_buf_.get() : -1, 0};
    try {
      net::try_gpu_memory(transport, device, net::part_of(all, unused, setup_.layout.region_bytes()), download);
    } catch (const Error& error) {
      obstacle = error.what();
      continue;
    }
    log(LogLevel::kInfo, "rank {} uses GPUDirect RDMA with {}, by {}.", setup_.rank, transport.name,
        by_dma_buf ? "dma-buf" : "peer memory");
    return entry->second = all;
  }
  log(is_worth_trying ? LogLevel::kWarn : LogLevel::kInfo,
      "rank {} cannot use GPUDirect RDMA with {}: {}. Falling back to pinned host memory.", setup_.rank, transport.name,
      without_full_stop(obstacle));
  return std::nullopt;
}

std::optional<Neighbour> FarPaths::advance(int peer) {
  std::optional<sennit_transport_memory> on_gpu;
  // Only a connection shows which transport and NIC the peer gets.
  if (slots_ != nullptr) {
    network_.dial_gpu_wire(peer, 0);
    if (!network_.gpu_wire(peer, 0).is_open()) return std::nullopt;
    on_gpu = gpu_slots_for(network_.gpu_wire(peer, 0));
  }
  const size_t bytes = setup_.layout.region_bytes(), offset = host_bytes();
  const PinnedMemory& pinned = regions_.emplace_back(2 * bytes, setup_.place);
  const sennit_transport_memory slots =
      on_gpu ? net::part_of(*on_gpu, offset, 2 * bytes) : net::host_memory(pinned.on_host(), 2 * bytes);
  net::Proxy::Way way{{pinned.on_host(), net::part_of(slots, 0, bytes)},
                      {pinned.on_host() + bytes, net::part_of(slots, bytes, bytes)},
                      {},
                      [&network = network_, peer](uint32_t channel) { network.dial_gpu_wire(peer, channel); }};
  for (uint32_t channel = 0; channel < setup_.layout.channels; ++channel) {
    way.wires.push_back(&network_.gpu_wire(peer, channel));
  }
  proxy_.add(std::move(way));
  const uint64_t shift = on_gpu ? reinterpret_cast<uint64_t>(slots.start) - pinned.on_device() : 0;
  return Neighbour{pinned.on_device(), pinned.on_device() + bytes, false, true, shift};
}

const char* FarPaths::transport_to(int peer) const {
  for (uint32_t channel = 0; channel < setup_.layout.channels; ++channel) {
    const net::Wire& wire = network_.gpu_wire(peer, channel);
    if (wire.is_open()) return wire.transport().name.c_str();
  }
  return nullptr;
}

}  // namespace sennit::gpu
