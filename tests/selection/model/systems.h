// The hardware behind the published timings, from each system's name and its maker's specifications.
#pragma once

#include <string>

#include "topology/capacity.h"

namespace sennit::gpu::published {

struct Hardware {
  std::string site;  // systems that may share hardware or software are left out together
  topo::Capacity capacity;
  bool has_line_flags;     // NCCL's LL128: NVLink, and no host bridge on the way to a NIC
  bool reduces_in_switch;  // NVLink SHARP: an NVSwitch, and Hopper or later
};

// `name` is as measured.tsv names it. Throws if it is not known.
Hardware hardware_of(const std::string& name, int nodes, int gpus);

}  // namespace sennit::gpu::published
