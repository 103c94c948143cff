// Rings through one machine's GPUs. The search is bounded by work, so equal inputs give equal rings anywhere.
#pragma once

#include <span>
#include <vector>

#include "topology/routes.h"

namespace sennit::topo {

struct Ring {
  std::vector<int> order;  // places in the list of GPUs that was searched: each sends to the next
  double gbps = 0;
  PortId entry, exit;  // where a ring that spans machines enters before the first GPU, and leaves after the last
};

// Together they overbook no link.
struct Rings {
  std::vector<Ring> rings;  // the fastest first, and no two alike. One, of no rate, if there is nothing to cross.
  Rate total;
  double cut_bound_gbps = 0;  // no set of rings can carry more
};

enum class Span : uint8_t { kOneMachine, kManyMachines };

// `gpus` are nodes, at least one. A GPU is listed once for each rank on it.
Rings search_rings(const Routes& routes, std::span<const int> gpus, Span span = Span::kOneMachine);

// For an executor that gives each ring an equal share of the data: at most `most` orders, repeats included, that carry
// as much as it can find that way. Each ring's `gbps` is the share.
Rings equal_rings(const Routes& routes, std::span<const int> gpus, const Rings& rings, int most);

}  // namespace sennit::topo
