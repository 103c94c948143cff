// Whether a sender should write a slot past the caches, when the slot's lines are in its peer's cache.
//
// Between cores that share a cache, plain stores are up to twice as fast. Between dies or sockets each of them must
// first take its line from the far cache, and streaming through memory is two to three times as fast. A virtual machine
// hides which case holds, and it changes as threads move, so the sender times both ways now and then. The receiver sees
// no difference.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace sennit {

class StoreChoice {
 public:
  // Smaller copies are too brief to time, and gain nothing.
  static constexpr size_t kSmallestCopy = 16 << 10;

  // For the next copy.
  bool streams() const { return wants_timing() ? (copies_ >= kTimingsEach) != streams_ : streams_; }
  bool wants_timing() const { return copies_ < 2 * kTimingsEach; }

  // After each copy; the cost counts only if wants_timing() held.
  void note_copy(double seconds_per_byte) {
    if (wants_timing()) {
      double& best = best_[streams()];
      best = copies_ % kTimingsEach == 0 ? seconds_per_byte : std::min(best, seconds_per_byte);
    }
    if (++copies_ == 2 * kTimingsEach) decide();
    if (copies_ == period_) copies_ = 0;
  }

 private:
  // The better of two, since the thread may be interrupted during one.
  static constexpr uint32_t kTimingsEach = 2;
  static constexpr uint32_t kShortestPeriod = 16, kLongestPeriod = 128;
  // Streaming also slows the receiver, which the sender cannot see.
  static constexpr double kRequiredGain = 1.5;

  void decide() {
    const bool streams = best_[false] > kRequiredGain * best_[true];
    period_ = streams == streams_ ? std::min(2 * period_, kLongestPeriod) : kShortestPeriod;
    streams_ = streams;
  }

  double best_[2] = {};
  uint32_t copies_ = 0;
  uint32_t period_ = kShortestPeriod / 2;
  bool streams_ = false;
};

}  // namespace sennit
