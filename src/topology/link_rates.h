// What each link carries, in GB/s of payload each way. docs/graphs.md has the figures and their sources.
#pragma once

#include <vector>

#include "topology/machine.h"

namespace sennit::topo {

struct LinkRate {
  double gbps = 0;
  bool is_assumed = false;  // the source gave no figure, or one that cannot be true
};

// An Intel CPU cuts what passes between GPUs into small packets, whose headers take this much more of a PCIe link.
inline constexpr int kPlainCost = 5;
inline constexpr int kSmallPacketCost = 6;
// For a machine that must reach others and shows no usable port.
inline constexpr double kAssumedPortGbps = 12.5;

// Of each node's PCIe link; 0 for CPUs, host bridges and the NVSwitch, which have none.
std::vector<LinkRate> uplink_rates(const Machine& machine);
// Of all its lanes.
LinkRate link_rate(const Machine& machine, const Link& link);
LinkRate port_rate(const Machine& machine, const Port& port);
LinkRate cpu_link_rate(const Cpu& from, const Cpu& to);

}  // namespace sennit::topo
