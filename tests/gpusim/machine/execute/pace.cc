#include "gpusim/machine/execute/pace.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace gpusim {
namespace {

constexpr unsigned kYields = 12;
constexpr Clock::duration kShortestSleep = std::chrono::microseconds(20);
constexpr Clock::duration kLongestSleep = std::chrono::milliseconds(1);
constexpr size_t kRepeatsInSleep = 16;  // shared among the warps

std::atomic<Clock::time_point> last_progress_of_any;

}  // namespace

bool Pace::end_round(Clock::time_point now, size_t warps) {
  if (std::exchange(has_progressed_, false)) {
    last_progress_ = now;
    last_progress_of_any.store(now, std::memory_order_relaxed);
    pauses_ = repeats_ = 0;
  }
  if (std::exchange(is_active_, false)) return false;
  if (++pauses_ <= kYields) {
    std::this_thread::yield();
    return true;
  }
  // So a peer's answer is noticed within a fraction of the time that it took.
  const Clock::duration sleep = std::clamp((now - last_progress_) / 4, kShortestSleep, kLongestSleep);
  if (sleep == kLongestSleep) repeats_ = static_cast<unsigned>(kRepeatsInSleep / std::max<size_t>(warps, 1));
  std::this_thread::sleep_for(sleep);
  return true;
}

Clock::duration Pace::standstill(Clock::time_point now) const {
  return now - std::max(last_progress_, last_progress_of_any.load(std::memory_order_relaxed));
}

}  // namespace gpusim
