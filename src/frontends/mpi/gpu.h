// Finds and copies GPU memory through the CUDA driver that the program has loaded. It never loads one itself.
#pragma once

#include <atomic>
#include <cstddef>

namespace sennit::mpi {

inline constexpr const void* kNotWatching = "";

// Points to a word that is null only while the process cannot have a driver: the end of the loader's list of libraries.
inline constinit std::atomic<const void* const*> later_library = &kNotWatching;

// Once, after MPI has loaded its own libraries. Without it, each question below takes the loader's lock.
void watch_for_cuda();

bool driver_says_on_gpu(const void* a, const void* b);

inline bool may_have_cuda() {
  return __atomic_load_n(later_library.load(std::memory_order_relaxed), __ATOMIC_RELAXED) != nullptr;
}

// Pinned and managed memory are not: the host can reach them.
inline bool either_is_on_gpu(const void* a, const void* b) { return may_have_cuda() && driver_says_on_gpu(a, b); }
inline bool is_on_gpu(const void* address) { return either_is_on_gpu(address, address); }

// For an address that is on a GPU. They return once the data has arrived: 0, or the driver's error.
int copy_from_gpu(void* host, const void* gpu, size_t bytes);
int copy_to_gpu(void* gpu, const void* host, size_t bytes);

}  // namespace sennit::mpi
