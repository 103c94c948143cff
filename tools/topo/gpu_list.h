// A flag that chooses some of a machine's GPUs, as in `--gpus 0,2-5`.
#pragma once

#include <vector>

#include "topology/machine.h"
#include "values.h"

namespace sennit::command {

// Their nodes, in the order given. Throws a usage error if the machine lacks one, or one is named twice.
std::vector<int> parse_gpu_list(Flag flag, const topo::Machine& machine);
// "0-3, 6", for nodes in any order.
std::string gpu_numbers(const topo::Machine& machine, const std::vector<int>& gpus);

}  // namespace sennit::command
