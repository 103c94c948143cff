// How much of a sweep the test program can afford, and which part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

namespace sennit::test {

enum class Scale {
  kFull,
  kReduced,    // under a sanitizer, or on GPUs, which ranks may have to take turns on
  kSimulated,  // on the GPU simulator
};
// The test program's platform defines it.
Scale scale();

inline size_t scaled(size_t full, size_t reduced, size_t simulated) {
  return scale() == Scale::kFull ? full : scale() == Scale::kReduced ? reduced : simulated;
}

// Spreads a list of cases over several passes: any `passes` consecutive passes take each case once.
class Sieve {
 public:
  explicit Sieve(size_t passes) : passes_(passes) {}

  void start_pass() { position_ = ++started_; }
  bool takes_next() { return position_++ % passes_ == 0; }

 private:
  size_t passes_;
  size_t started_ = 0;
  size_t position_ = 0;
};

// SENNIT_TEST_SEED: a number, or "random". Ranks do not inherit the variable, so ask before a launch.
inline uint64_t test_seed() {
  static const uint64_t seed = []() -> uint64_t {
    const char* setting = std::getenv("SENNIT_TEST_SEED");
    if (setting == nullptr) return 1;
    return std::string(setting) == "random" ? std::random_device()() : std::stoull(setting);
  }();
  return seed;
}

}  // namespace sennit::test
