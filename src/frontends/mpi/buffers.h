// Raw memory: address arithmetic, and temporary copies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

namespace sennit::mpi {

// On integers, because the base may be MPI_BOTTOM, which is null.
inline void* displaced(const void* base, ptrdiff_t bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(base) + bytes);
}

inline void* block_at(const void* base, int index, size_t block_bytes) {
  return displaced(base, static_cast<ptrdiff_t>(index * block_bytes));
}

inline bool overlap(const void* a, size_t a_bytes, const void* b, size_t b_bytes) {
  const auto first = reinterpret_cast<uintptr_t>(a);
  const auto second = reinterpret_cast<uintptr_t>(b);
  return first < second + b_bytes && second < first + a_bytes;
}

// Saturates, so that an absurd size fails as too large instead of wrapping around to a small one.
inline size_t times(size_t bytes, size_t count) {
  size_t product = 0;
  return __builtin_mul_overflow(bytes, count, &product) ? SIZE_MAX : product;
}

using Scratch = std::unique_ptr<std::byte[]>;

// Uninitialised. Throws std::bad_alloc, also under a sanitizer, whose throwing `new` would end the process.
inline Scratch allocate_scratch(size_t bytes) {
  Scratch scratch(new (std::nothrow) std::byte[bytes]);
  if (!scratch) throw std::bad_alloc();
  return scratch;
}

}  // namespace sennit::mpi
