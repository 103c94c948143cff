// What a tuning table records of the machine on which it was measured: enough to tell another kind of machine, and
// nothing that differs between two of one kind.
#pragma once

#include <string>
#include <vector>

#include "topology/machine.h"

namespace sennit::tuning {

struct Cpus {
  std::string model;
  uint32_t count = 0;
  uint32_t numa_nodes = 0;
  bool operator==(const Cpus&) const = default;
};

struct Gpus {
  struct Device {
    std::string model;
    uint32_t peer_lanes = 0;  // of NVLink or xGMI, straight to other GPUs
    uint32_t switch_lanes = 0;
    auto operator<=>(const Device&) const = default;
  };
  // Whether times taken on these hold on `here`. The simulator's hold only where there is no GPU.
  bool stand_for(const Gpus& here) const;

  std::vector<Device> devices;  // sorted
  bool simulated = false;
  bool operator==(const Gpus&) const = default;
};

struct System {
  static System of(const topo::Machine& machine);

  Cpus cpus;
  Gpus gpus;
  bool operator==(const System&) const = default;
};

// "128 x AMD EPYC 7763, family 25, model 1 in 2 NUMA nodes"
std::string describe(const Cpus& cpus);
// "8 x NVIDIA H100 with 18 lanes to switches"
std::string describe(const Gpus& gpus);

}  // namespace sennit::tuning
