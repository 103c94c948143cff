// Quick ways at a cell's cache line.
#pragma once

#include <cstring>

#include "protocol/link_memory.h"

namespace sennit {

// For at most kCellBytes: two overlapping moves, where memcpy would spend longer choosing how.
[[gnu::always_inline]] inline void copy_within_cell(std::byte* to, const std::byte* from, size_t bytes) {
  const auto copy_ends = [&](size_t each) {
    std::memcpy(to, from, each);
    std::memcpy(to + bytes - each, from + bytes - each, each);
  };
  if (bytes >= 16) return bytes >= 32 ? copy_ends(32) : copy_ends(16);
  if (bytes >= 4) return bytes >= 8 ? copy_ends(8) : copy_ends(4);
  if (bytes != 0) return bytes >= 2 ? copy_ends(2) : copy_ends(1);
}

inline void prefetch_for_write(const Cell& cell) {
#if defined(__x86_64__)
  asm volatile("prefetchw %0" : : "m"(cell));  // without a flag, the builtin would fetch it for reading
#else
  __builtin_prefetch(&cell, 1);
#endif
}

}  // namespace sennit
