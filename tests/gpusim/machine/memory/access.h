#pragma once

#include <array>
#include <cstring>

#include "gpusim/machine/decode/program.h"

namespace gpusim {

// Thrown by whatever runs an instruction. The warp adds where it happened.
struct Violation {
  Fault::Kind kind;
  unsigned lane;
  std::string text;
};

inline constexpr unsigned kMostAccessBytes = 16;

// One warp's load or store. Before it reaches a memory, addresses become offsets or the simulator's own pointers.
struct Access {
  Mask lanes;
  unsigned warp;
  unsigned bytes;  // for each lane, and aligned to that
  alignas(64) std::array<uint64_t, kLanes> addresses;
  alignas(64) std::byte data[kLanes][kMostAccessBytes];

  std::byte* pointer(unsigned lane) const { return reinterpret_cast<std::byte*>(addresses[lane]); }
  unsigned thread(unsigned lane) const { return warp * kLanes + lane; }
};

// Calls `f` with the size as a constant, so that copies become single moves.
template <class F>
[[gnu::always_inline]] inline void with_size(unsigned bytes, F f) {
  switch (bytes) {
    case 1:
      return f(std::integral_constant<unsigned, 1>());
    case 2:
      return f(std::integral_constant<unsigned, 2>());
    case 4:
      return f(std::integral_constant<unsigned, 4>());
    case 8:
      return f(std::integral_constant<unsigned, 8>());
    default:
      return f(std::integral_constant<unsigned, kMostAccessBytes>());
  }
}

// Other threads and processes see each of these whole.
inline uint64_t load_element(const std::byte* at, unsigned bytes) {
  if (bytes == 8) return __atomic_load_n(reinterpret_cast<const uint64_t*>(at), __ATOMIC_ACQUIRE);
  if (bytes == 4) return __atomic_load_n(reinterpret_cast<const uint32_t*>(at), __ATOMIC_ACQUIRE);
  if (bytes == 2) return __atomic_load_n(reinterpret_cast<const uint16_t*>(at), __ATOMIC_ACQUIRE);
  return __atomic_load_n(reinterpret_cast<const uint8_t*>(at), __ATOMIC_ACQUIRE);
}

inline void copy_element(std::byte* to, const std::byte* from, unsigned bytes) {
  const auto store = [&]<class T>(T value) {
    std::memcpy(&value, from, sizeof value);
    __atomic_store_n(reinterpret_cast<T*>(to), value, __ATOMIC_RELEASE);
  };
  if (bytes == 8) return store(uint64_t{});
  if (bytes == 4) return store(uint32_t{});
  if (bytes == 2) return store(uint16_t{});
  store(uint8_t{});
}

std::string hex(uint64_t address);

}  // namespace gpusim
