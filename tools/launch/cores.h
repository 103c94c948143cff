// Which CPUs this process may use, and which of them each rank gets.
#pragma once

#include <vector>

#include "launch/launch.h"

namespace sennit::command {

// The affinity mask, in ascending order.
std::vector<int> allowed_cpus();

// A CPU for each rank, or nothing if ranks stay unbound. Every core gets a rank before any gets a second, and
// neighbouring ranks get cores that share a package, a NUMA node and a cache.
std::vector<int> assign_cpus(int ranks, Binding binding);

void bind_to_cpu(int cpu);

}  // namespace sennit::command
