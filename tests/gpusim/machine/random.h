#pragma once

#include <cstdint>

namespace gpusim {

inline uint64_t mix(uint64_t state, uint64_t value) {
  const uint64_t product = (state ^ value) * 0x9e37'79b9'7f4a'7c15;
  return product ^ product >> 29;
}

class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed, 1)) {}

  uint64_t next() { return mix(mix(++state_, 0), 0); }
  uint32_t below(uint64_t bound) { return static_cast<uint32_t>((next() >> 32) * bound >> 32); }

 private:
  uint64_t state_;
};

}  // namespace gpusim
