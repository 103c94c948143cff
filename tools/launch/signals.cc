#include "launch/signals.h"

#include <algorithm>

namespace sennit::command {
namespace {

constexpr int kRelayedFromKeyboard = 1;

std::optional<Signal> take(const sigset_t& set, Signals::Clock::duration limit) {
  const int64_t nanoseconds = std::max<int64_t>(std::chrono::nanoseconds(limit).count(), 0);
  const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  siginfo_t info;
  const int number = sigtimedwait(&set, &info, &timeout);
  if (number < 0) return std::nullopt;
  const bool typed = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
  const bool relayed = info.si_code == SI_QUEUE && info.si_value.sival_int == kRelayedFromKeyboard;
  return Signal{number, info.si_pid, typed || relayed};
}

}  // namespace

bool ends_job(int signal) { return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM; }

Signals::Signals() {
  std::signal(SIGCHLD, SIG_DFL);  // were it ignored, the kernel would discard exit statuses
  sigemptyset(&handled_);
  sigaddset(&handled_, SIGCHLD);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&handled_, number);
  }
  // Printing a report must not stop or kill the process that has to clean up.
  sigset_t blocked = handled_;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGTTOU);
  sigprocmask(SIG_BLOCK, &blocked, &original_mask_);
}

std::optional<Signal> Signals::wait(Clock::time_point deadline) const {
  return take(handled_, deadline - Clock::now());
}

std::optional<Signal> Signals::wait_for(int number, Clock::duration limit) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  return take(one, limit);
}

void Signals::relay(const Signal& signal, pid_t process) {
  sigval value{};
  value.sival_int = signal.from_keyboard ? kRelayedFromKeyboard : 0;
  sigqueue(process, signal.number, value);
}

void Signals::restore() const { sigprocmask(SIG_SETMASK, &original_mask_, nullptr); }

}  // namespace sennit::command
