#include "runtime/driver.h"

#include <sched.h>

#include <algorithm>

#include "base/log.h"
#include "base/wait.h"
#include "runtime/diagnosis.h"

namespace sennit {
namespace {

using host::Progress;

constexpr uint32_t kSpins = 512;  // some tens of microseconds
constexpr double kSecondsBeforeCallbacks = 50e-6;
constexpr double kSecondsOfYielding = 2e-3;
constexpr double kSlowYield = 1e-3, kSecondsWithoutYield = 50e-3;
constexpr double kFirstSleep = 100e-6, kLongestSleep = 50e-3;
// A thread sleeps on one communicator, and only polls any others.
constexpr double kLongestSleepAmongSeveral = 500e-6;
constexpr double kSecondsBetweenChecks = 10e-3;
constexpr double kSecondsBeforeWarning = 60;

thread_local double avoid_yield_until = 0;

// Spins, then yields, then sleeps, for as long as nothing advances.
class Waiter {
 public:
  Waiter(std::span<Chain> chains, bool blocking)
      : chains_(chains),
        blocking_(blocking),
        spins_(std::any_of(chains.begin(), chains.end(), [](Chain& c) { return c.next->comm->crowded; }) ? 0 : kSpins) {
  }

  bool is_fresh() const { return idle_turns_ == 0; }
  void note_progress() {
    idle_turns_ = 0;
    if (asleep_ != nullptr) std::exchange(asleep_, nullptr)->store(0, std::memory_order_relaxed);
  }

  void wait() {
    if (idle_turns_++ < spins_) return relax_cpu();
    const double now = now_seconds();
    if (idle_turns_ == spins_ + 1) {
      since_ = now;
      next_check_ = now + kSecondsOfYielding;
      warn_at_ = now + kSecondsBeforeWarning;
    }
    if (now >= next_check_) check(now);
    // The chains get a look between a callback and a yield, since the callback may have yielded itself.
    called_back_ = !called_back_ && blocking_ && now - since_ >= kSecondsBeforeCallbacks && run_idle_callbacks();
    if (called_back_) return;
    if (!stay_awake_ && (now - since_ >= kSecondsOfYielding || now < avoid_yield_until)) return sleep();
    sched_yield();
    // Beside a busy program a yield gives away a whole time slice, where a woken sleeper would run at once.
    if (const double after = now_seconds(); after - now > kSlowYield) avoid_yield_until = after + kSecondsWithoutYield;
  }

 private:
  void check(double now) {
    next_check_ = now + kSecondsBetweenChecks;
    for (Chain& chain : chains_) {
      if (!chain.running) continue;
      chain.suspicion = find_obstacle(*chain.next, now - since_);
      if (now < warn_at_) continue;
      log(LogLevel::kWarn, "{}, after {:.0f} s.", describe_delay(*chain.next), now - since_);
      warn_at_ = now + (now - since_);
    }
  }

  // Whether there were any.
  bool run_idle_callbacks() {
    bool any = stay_awake_ = false;
    const Communicator* previous = nullptr;
    for (const Chain& chain : chains_) {
      if (!chain.running || std::exchange(previous, chain.next->comm) == chain.next->comm) continue;
      const Options& options = chain.next->comm->options;
      if (options.idle == nullptr) continue;
      any = true;
      stay_awake_ |= options.idle(options.idle_user_data) != 0;
    }
    return any;
  }

  void sleep() {
    const Communicator* first = nullptr;
    bool must_poll = false;
    for (const Chain& chain : chains_) {
      if (!chain.running) continue;
      if (chain.suspicion) return;
      if (first == nullptr) first = chain.next->comm;
      must_poll |= chain.next->comm != first || (blocking_ && chain.next->comm->options.idle != nullptr);
    }
    if (first == nullptr) return;
    asleep_ = &first->board.own().asleep;
    // Newly set: the chains get one more look before this thread sleeps.
    if (asleep_->exchange(1) == 0) {
      sleep_seconds_ = kFirstSleep;
      return;
    }
    sleep_while_set(*asleep_, sleep_seconds_);
    sleep_seconds_ = std::min(sleep_seconds_ * 4, must_poll ? kLongestSleepAmongSeveral : kLongestSleep);
  }

  std::span<Chain> chains_;
  bool blocking_;
  bool called_back_ = false;
  bool stay_awake_ = false;
  uint64_t spins_;
  uint64_t idle_turns_ = 0;
  double since_ = 0;
  double next_check_ = 0;
  double warn_at_ = 0;
  double sleep_seconds_ = kFirstSleep;
  std::atomic<uint32_t>* asleep_ = nullptr;
};

// Throws if the chain cannot go on.
Progress advance(Chain& chain, bool patient) {
  Call& call = *chain.next;
  Communicator& comm = *call.comm;
  comm.throw_if_failed();
  if (!chain.running) chain.running = call.start();
  const Progress progress =
      chain.running ? comm.executor.advance(*call.plan, call.binding, patient ? polls_for(comm) : 0) : Progress::kDone;
  if (progress == Progress::kFailed) throw explain(call, comm.executor.fault());
  if (chain.suspicion && progress == Progress::kStalled) throw Error(*chain.suspicion);
  chain.suspicion.reset();
  if (progress == Progress::kDone) {
    chain.running = false;
    ++chain.next;
  }
  return progress;
}

}  // namespace

std::optional<Error> drive(std::span<Chain> chains, bool blocking, const std::function<void(Communicator&)>& on_end) {
  std::optional<Error> first_failure;
  std::optional<Error> trouble;  // of the waiting itself, which ends every chain
  Waiter waiter(chains, blocking);
  for (size_t unfinished = chains.size(); unfinished != 0;) {
    bool advanced = false;
    for (Chain& chain : chains) {
      if (chain.next == chain.end) continue;
      Communicator& comm = *chain.next->comm;
      try {
        if (trouble) throw Error(*trouble);
        if (advance(chain, unfinished == 1 && waiter.is_fresh()) == Progress::kStalled) continue;
      } catch (...) {
        const Error failure = fail_communicator(comm, current_error());
        if (!first_failure) first_failure = failure;
        chain = {chain.end, chain.end};
      }
      advanced = true;
      waiter.note_progress();
      if (chain.next != chain.end) continue;
      --unfinished;
      if (on_end) on_end(comm);
    }
    try {
      if (!advanced) waiter.wait();
    } catch (...) {
      trouble = current_error();
    }
  }
  return first_failure;
}

void run_alone(Call& call) {
  call.comm->drain();
  call.comm->throw_if_failed();
  if (call.start()) finish_alone(call);
}

void finish_alone(Call& started) {
  Chain chain{&started, &started + 1, true};
  if (const auto failure = drive({&chain, 1}, true, nullptr)) throw Error(*failure);
}

}  // namespace sennit
