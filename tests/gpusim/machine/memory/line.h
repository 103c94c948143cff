#pragma once

#include "gpusim/machine/memory/access.h"

namespace gpusim {

inline constexpr unsigned kLineBytes = 128;
inline constexpr unsigned kGranuleBytes = kMostAccessBytes;
inline constexpr unsigned kGranules = kLineBytes / kGranuleBytes;

// A bit for each byte of a line.
using ByteSet = std::array<uint16_t, kGranules>;

inline std::byte* home_of(const std::byte* at) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(at) & ~uintptr_t{kLineBytes - 1});
}
inline unsigned offset_of(const std::byte* at) { return reinterpret_cast<uintptr_t>(at) % kLineBytes; }
inline unsigned granule_of(const std::byte* at) { return offset_of(at) / kGranuleBytes; }
// Within their granule.
inline uint16_t bytes_at(const std::byte* at, unsigned count) {
  return static_cast<uint16_t>(((1U << count) - 1) << offset_of(at) % kGranuleBytes);
}

// Neighbours get neighbouring slots, and arrays a power of two apart do not collide.
inline size_t slot_of(const std::byte* home, size_t slots) {
  const uintptr_t line = reinterpret_cast<uintptr_t>(home) / kLineBytes;
  return (line + (line / slots * 0x9e37'79b9'7f4a'7c15 >> 40)) % slots;
}

inline bool is_empty(const ByteSet& set) {
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(set);
  return (words[0] | words[1]) == 0;
}

// Never tears an aligned element of up to 8 bytes.
inline void copy_bytes(std::byte* to, const std::byte* from, const ByteSet& set) {
  for (unsigned granule = 0; granule < kGranules; ++granule, to += kGranuleBytes, from += kGranuleBytes) {
    if (set[granule] == 0xffff) {
      copy_element(to, from, 8);
      copy_element(to + 8, from + 8, 8);
      continue;
    }
    for (unsigned left = set[granule]; left != 0;) {
      const auto at = static_cast<unsigned>(std::countr_zero(left));
      const unsigned run = std::bit_floor(static_cast<unsigned>(std::countr_one(left >> at)));
      const unsigned bytes = std::min(run, 1U << std::countr_zero(at | 8));
      copy_element(to + at, from + at, bytes);
      left &= ~(((1U << bytes) - 1) << at);
    }
  }
}

}  // namespace gpusim
