// What one rank sees around its GPU, as plain bytes for the others. Ranks may see different machines (containers,
// files, permissions), so each builds the job's machine from all of these, and never from its own view.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "protocol/gpu/driver.h"
#include "topology/cluster.h"

namespace sennit::gpu {

struct Site {
  // The GPU need not be in the machine.
  static Site of(const topo::Machine& machine, const DeviceInfo& device);
  // Directly, or through the NVSwitch.
  bool has_nvlink_to(const Site& other) const;

  struct Place {
    uint64_t key;  // the same in every view of one node
    topo::NodeKind kind;
    char bus_id[19];
    topo::PciLink uplink;
  };
  struct Link {
    uint64_t key;  // of the far end
    float lane_gbps;
    uint16_t lanes;
    topo::LinkKind kind;
    topo::NodeKind far_kind;
  };

  Place places[10];  // from the CPU down to the GPU; a deeper tree loses its uppermost switches
  Link links[24];
  uint8_t place_count, link_count;
  bool is_assumed;  // nothing told of its links, so it is taken to be on a switch
  bool is_mig;
  int32_t index, sm;
  int32_t numa, package, family, model;
  char arch[8], vendor[16];
};

// `is_direct(a, b)`: whether two ranks turned out to reach each other's GPU memory.
topo::Cluster::Kind assemble(std::span<const Site> sites, const std::function<bool(int, int)>& is_direct);

}  // namespace sennit::gpu
