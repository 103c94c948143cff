// The rings of a communicator's GPUs. Every rank works them out alike, from the cards alone.
#pragma once

#include <span>
#include <vector>

#include "runtime/cuda/site.h"
#include "transport/cuda/card.h"

namespace sennit::gpu {

// Looks at this machine, and says in the log if the GPU's links are not known.
Site survey(int rank, int size, const DeviceInfo& device);
// Where the GPU's host memory and threads belong. Blank where that is not known, or does not matter.
topo::Cpu home_of(int size, const DeviceInfo& device);

void write_site(const Site& site, Card& card);
Site read_site(const Card& card);

struct Routing {
  // Requires that each pair of ranks has found out whether it has a direct path.
  static Routing of(std::span<const Card> cards, int most_rings);
  std::string describe() const;

  std::vector<RankGraph> rings;
  topo::Capacity capacity;
};

}  // namespace sennit::gpu
