// Puts memory and threads near a device. These are hints: each does nothing and returns false where the node is not
// known or does not exist, or where a container forbids it.
#pragma once

#include <cstddef>
#include <string>

#include "topology/machine.h"

namespace sennit::topo {

// The NUMA node above a PCI function. It is blank if that is not known, or if the machine has no other.
Cpu cpu_near(const Machine& machine, const std::string& bus_id);

// The whole pages in this range will come from the node while it has room, whichever process touches them first.
// Pages that exist already stay where they are.
bool prefer_memory_of(const Cpu& node, std::byte* start, size_t bytes);

// Narrows the calling thread's CPUs to those of the node, unless that would leave none.
bool keep_thread_on(const Cpu& node);

}  // namespace sennit::topo
