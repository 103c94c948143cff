#pragma once

#include <chrono>
#include <cstdint>

namespace gpusim {

using Clock = std::chrono::steady_clock;

// Gives up the CPU while a grid only waits: first by yielding, then in sleeps that grow to a millisecond.
class Pace {
 public:
  // Something can run at once.
  void note_activity() { is_active_ = true; }
  // Something has happened for the first time.
  void note_progress() { is_active_ = has_progressed_ = true; }
  // How many more times a spinning warp goes round. Loops that count their spins would crawl between sleeps otherwise.
  unsigned repeats() const { return repeats_; }

  // After each round of all warps. Returns whether the grid is waiting.
  bool end_round(Clock::time_point now, size_t warps);
  // How long no grid of the process has made progress.
  Clock::duration standstill(Clock::time_point now) const;

 private:
  bool is_active_ = false;
  bool has_progressed_ = true;
  unsigned repeats_ = 0;
  unsigned pauses_ = 0;
  Clock::time_point last_progress_;
};

}  // namespace gpusim
