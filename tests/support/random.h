// Pseudo-random numbers that every rank, and every standard library, derives alike from a seed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace sennit::test {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // SplitMix64.
  uint64_t next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  size_t below(size_t bound) { return next() % bound; }
  int index(int bound) { return static_cast<int>(below(bound)); }
  bool one_in(size_t chances) { return below(chances) == 0; }
  auto pick(const auto& choices) { return choices[below(std::size(choices))]; }

  // An independent sequence for each key. Leaves this one where it is.
  Random branch(uint64_t key) const { return Random(Random(Random(state_).next() + key).next()); }

 private:
  uint64_t state_;
};

}  // namespace sennit::test
