// Phrases for a machine's parts. What is not known is left out, so that a phrase may be empty.
#pragma once

#include <string>
#include <vector>

#include "topology/routes.h"

namespace sennit::command::view {

using topo::NodeKind;

// Of the links that end at the node, C2C apart.
int lanes_at(const topo::Machine& machine, int node);
// Before packets' headers. 0 if it is not known.
double raw_gbps(const topo::PciLink& link);

// "12", "20 to 24".
std::string rate_range(double least, double most);
// "Gen4 x16", "Gen4 x8 of 16", "15.8 GB/s".
std::string pci_phrase(const topo::PciLink& link);
// "NVLink", "xGMI", "C2C".
const char* link_name(topo::LinkKind kind);
// "2 NVLinks", "1 xGMI link".
std::string lanes_phrase(topo::LinkKind kind, int lanes);
// All of a GPU's: "3 NVLinks, 3 NVLinks to CPU0".
std::string links_phrase(const topo::Machine& machine, int gpu);
// As nvidia-smi has it: "NV2", "PIX". xGMI, which that does not know, is as "XG4".
std::string distance_code(const topo::Machine& machine, const topo::Path& path);

// "H100 80GB HBM3", or else "sm_90" or "gfx942".
std::string gpu_model(const topo::Node& gpu);
// "mlx5_0", and "mlx5_0:2" where ports share their device's name.
std::string port_name(const topo::Machine& machine, topo::PortId id);
// "InfiniBand".
const char* layer_name(topo::LinkLayer layer);

// What there is to say of each, in short phrases.
std::vector<std::string> cpu_facts(const topo::Node& cpu);
std::vector<std::string> port_facts(const topo::Port& port);

}  // namespace sennit::command::view
