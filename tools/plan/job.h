// The job that `sennit plan` is asked about, set up as the library would set it up.
#pragma once

#include <string>
#include <vector>

#include "collectives/gpu_selector.h"
#include "topology/cluster.h"

namespace sennit::command::plan {

inline constexpr int kMostRanks = 1 << 22;

struct Job {
  // `machines` copies of the machine, with a rank on each of `gpus`. It reads the settings that steer the choice.
  static Job of(const topo::Machine& machine, const std::vector<int>& gpus, int machines);

  int ranks() const { return selector.agreed().ranks; }

  topo::Graphs graphs;
  gpu::Selector selector;
  std::vector<std::string> obstacles;  // why the library cannot run it
  std::vector<std::string> warnings;   // about the machine or its file
  std::vector<std::string> notes;
};

}  // namespace sennit::command::plan
