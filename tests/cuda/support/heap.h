#pragma once

#include <cstddef>
#include <functional>

namespace sennit::test {

// How often Sennit's own code calls operator new on this thread during `body`. What CUDA allocates is not counted.
// Always 0 under AddressSanitizer, which owns the heap.
size_t count_library_allocations(const std::function<void()>& body);

}  // namespace sennit::test
