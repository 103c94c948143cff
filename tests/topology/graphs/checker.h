// Judges rings by walking the Machine itself, with its own rates. It uses nothing of Routes or the search.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "topology/rings.h"

namespace sennit::topo::graph_tests {

// For each link and direction, the part of it that 1 GB/s takes. Links for which the machine has no figure are left
// out.
using Loads = std::map<std::string, double>;

Loads loads_of(const Machine& machine, const std::vector<int>& gpus, const Ring& ring);
bool keeps_to_nvlink(const Loads& loads);

// Empty if each ring visits each rank once, keeps to one port, and together they overbook no link.
std::string fault_in(const Machine& machine, const std::vector<int>& gpus, const std::vector<Ring>& rings);

// The most that up to `most` rings of one rate carry, by trying all. Over NVLink alone if any ring can keep to it.
double best_equal_total(const Machine& machine, const std::vector<int>& gpus, int most);

}  // namespace sennit::topo::graph_tests
