#include "control/vigilance.h"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "base/wait.h"

namespace sennit {
namespace {

thread_local Vigilance* innermost_vigilance = nullptr;

}  // namespace

Vigilance::Vigilance(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost_vigilance, this)) {}

Vigilance::~Vigilance() { innermost_vigilance = outer_; }

double Vigilance::heed() {
  constexpr double kBetweenChecks = 0.02;
  Vigilance* const vigilance = innermost_vigilance;
  if (vigilance == nullptr || std::exchange(vigilance->is_checking_, true)) return INFINITY;
  try {
    vigilance->check_();
  } catch (...) {
    vigilance->is_checking_ = false;
    throw;
  }
  vigilance->is_checking_ = false;
  return kBetweenChecks;
}

void pause_for(double seconds) {
  for (const double end = now_seconds() + seconds; seconds > 0; seconds = end - now_seconds()) {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds, Vigilance::heed())));
  }
}

}  // namespace sennit
