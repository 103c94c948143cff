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
  // Both are one port, so that the ring keeps to its rail. A last GPU that is far from the port sends over NVLink into
  // the memory of the GPU at this place, which is near it. -1 if it reaches the port itself.
  int relay = -1;
};

enum class Span : uint8_t { kOneMachine, kManyMachines };

// Together they overbook no link.
struct Rings {
  std::vector<Ring> rings;  // the fastest first, and no two alike. One, of no rate, if there is nothing to cross.
  Rate total;
  double cut_bound_gbps = 0;  // no set of rings can carry more, over NVLink alone if these keep to it
  Span span = Span::kOneMachine;
};

// `gpus` are nodes, at least one. A GPU is listed once for each rank on it.
// To span machines without a usable port, one is assumed: the bottleneck says so, and the rings name no port.
Rings search_rings(const Routes& routes, std::span<const int> gpus, Span span = Span::kOneMachine);

// For an executor that gives each ring an equal share of the data: at most `most` orders, repeats included, that carry
// as much as it can find that way. Each ring's `gbps` is the share.
Rings equal_rings(const Routes& routes, std::span<const int> gpus, const Rings& rings, int most);
// The same without a search beforehand. Across machines `most` is raised to a ring for each port near these GPUs.
Rings equal_rings(const Routes& routes, std::span<const int> gpus, Span span, int most);

// What a ring sends, with a weight of one.
std::vector<Flow> ring_flows(std::span<const int> gpus, const Ring& ring);

// A copy with one port beside `gpu`, for a machine that has no usable one.
Machine with_assumed_port(const Machine& machine, int gpu);
inline constexpr const char* kAssumedPortNote = "; no usable NIC is known, so one of 100 Gbit/s is assumed";

}  // namespace sennit::topo
