#pragma once

#include <cstddef>

namespace sennit::test {

// Heap allocations so far, by any thread or library of this process.
size_t count_allocations();

}  // namespace sennit::test
