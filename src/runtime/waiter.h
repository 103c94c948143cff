// What a thread does while none of its calls can advance: it spins, then yields, then sleeps, and meanwhile looks for
// the reason.
#pragma once

#include <span>

#include "runtime/driver.h"

namespace sennit {

class Waiter {
 public:
  Waiter(std::span<Chain> chains, bool blocking);

  // One short wait, after which the caller looks at its chains again. At least one of them is stalled.
  void wait();
  void note_progress() {
    idle_turns_ = 0;
    if (has_noted_stalls_) clear_stalls();
    if (asleep_ != nullptr) std::exchange(asleep_, nullptr)->store(0, std::memory_order_relaxed);
  }
  bool is_fresh() const { return idle_turns_ == 0; }

 private:
  const Call& first_stalled() const;
  void look_for_obstacles(double now);
  void clear_stalls();
  void count_waiting(double now);
  bool run_idle_callbacks();
  void yield(double now);
  void sleep();
  bool sleep_on_network();

  std::span<Chain> chains_;
  bool blocking_;
  bool called_back_ = false;
  bool stay_awake_ = false;
  bool has_noted_stalls_ = false;
  uint64_t spins_;
  int patience_;  // stretches the times before it looks and sleeps
  uint64_t idle_turns_ = 0;
  double stalled_since_ = 0;
  double on_cpu_since_ = 0;
  double next_look_ = 0;
  double warned_after_ = 0;
  double counted_until_ = 0;
  double sleep_seconds_ = 0;
  std::atomic<uint32_t>* asleep_ = nullptr;
};

}  // namespace sennit
