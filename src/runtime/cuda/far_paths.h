// The ways from one rank's GPU to the peers on other machines. The proxy stands in for each. The slots are in GPU
// memory where a NIC can address that (GPUDirect RDMA), and else in pinned host memory.
#pragma once

#include <map>

#include "runtime/net/network.h"
#include "runtime/options.h"
#include "transport/cuda/module.h"

namespace sennit::gpu {

// Every call requires OnDevice. The network is used only while the communicator lives.
class FarPaths {
 public:
  struct Setup {
    int rank;
    int far_peers;
    Layout layout;
    std::string bus_id;
    std::optional<bool> gpu_direct;
    Stream stream;
    Placer place;
    std::function<void()> on_proxy_start;
  };
  FarPaths(Setup setup, net::Network& network);

  // Goes as far as it can without waiting for the peer. Set once the path is ready.
  std::optional<Neighbour> advance(int peer);
  void wake_proxy() const { proxy_.wake(); }
  // Null if no link to the peer has connected.
  const char* transport_to(int peer) const;
  size_t gpu_bytes() const { return slots_ != nullptr ? slots_bytes() : 0; }
  size_t host_bytes() const { return regions_.size() * 2 * setup_.layout.region_bytes(); }

 private:
  size_t slots_bytes() const { return size_t{2} * setup_.far_peers * setup_.layout.region_bytes(); }
  // Empty if it may pay.
  std::string obstacle_to_gpu_direct(const sennit_transport_device& device) const;
  std::optional<sennit_transport_memory> gpu_slots_for(const net::Wire& wire);
  std::optional<sennit_transport_memory> gpu_slots_for(const net::Transport& transport, int device);

  const Setup setup_;
  net::Network& network_;
  net::Proxy& proxy_;
  DeviceMemory slots_;
  Descriptor dma_buf_;
  std::map<std::pair<const net::Transport*, int>, std::optional<sennit_transport_memory>> tried_;
  std::list<PinnedMemory> regions_;  // each peer's inbox and outbox
};

}  // namespace sennit::gpu
