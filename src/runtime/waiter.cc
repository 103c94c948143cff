#include "runtime/waiter.h"

#include <sched.h>

#include <algorithm>

#include "base/wait.h"
#include "runtime/diagnosis.h"

namespace sennit {
namespace {

constexpr uint32_t kSpins = 512;  // some tens of microseconds

// In seconds.
constexpr double kCheaperThanASwitch = 1e-6;
constexpr double kBeforeCallbacks = 50e-6;
constexpr double kBeforeSleeping = 2e-3;
constexpr double kSlowYield = 1e-3, kWithoutYielding = 50e-3;
constexpr double kFirstSleep = 100e-6, kLongestSleep = 50e-3;
// A thread sleeps on one communicator, so it must poll any others, and any callbacks.
constexpr double kLongestSleepWhilePolling = 500e-6;
constexpr double kBetweenLooks = 10e-3;
constexpr double kWorthCounting = 5e-6, kLongestPossibleSleep = 1;

thread_local double avoid_yielding_until = 0;

// Where many ranks take turns on a CPU, even a healthy call is slow, and sleeping through it costs more than yielding.
constexpr int kRanksPerCpuAtFullPace = 4;

int most_ranks_per_cpu(std::span<const Chain> chains) {
  int most = 1;
  for (const Chain& chain : chains) most = std::max(most, chain.next->comm->ranks_per_cpu);
  return most;
}

bool awaits_running_peer(const Call& call) {
  return std::any_of(call.plan->lanes.begin(), call.plan->lanes.end(), [&](const BoundLane& lane) {
    const Link* link = lane.cursor.awaited;
    return link != nullptr && !call.comm->board.entry(link->peer().rank).yielding.load(std::memory_order_relaxed);
  });
}

}  // namespace

Waiter::Waiter(std::span<Chain> chains, bool blocking)
    : chains_(chains),
      blocking_(blocking),
      spins_(most_ranks_per_cpu(chains) > 1 ? 0 : kSpins),
      patience_(std::max(1, most_ranks_per_cpu(chains) / kRanksPerCpuAtFullPace)) {}

void Waiter::wait() {
  if (idle_turns_++ < spins_) return relax_cpu();
  const double now = now_seconds();
  if (idle_turns_ == spins_ + 1) {
    stalled_since_ = on_cpu_since_ = counted_until_ = now;
    next_look_ = now + patience_ * kBeforeSleeping;
    warned_after_ = 0;
  }
  if (now - on_cpu_since_ < kCheaperThanASwitch && awaits_running_peer(first_stalled())) return relax_cpu();
  if (now >= next_look_) look_for_obstacles(now);
  // The chains get a look between a callback and a yield, since the callback may have yielded itself.
  called_back_ = !called_back_ && blocking_ && now - stalled_since_ >= kBeforeCallbacks && run_idle_callbacks();
  if (called_back_) return;
  if (stay_awake_ || (now - stalled_since_ < patience_ * kBeforeSleeping && now >= avoid_yielding_until))
    return yield(now);
  const double before = now_seconds();
  sleep();
  const double after = now_seconds();
  count_waiting(after);
  // This process was suspended, and its peers may have been too.
  if (after - before > kLongestPossibleSleep) stalled_since_ += after - before;
}

void Waiter::count_waiting(double now) {
  if (now - counted_until_ < kWorthCounting) return;
  first_stalled().comm->board.note_waiting(now - std::exchange(counted_until_, now));
}

const Call& Waiter::first_stalled() const {
  return *std::find_if(chains_.begin(), chains_.end(), [](const Chain& chain) { return chain.running; })->next;
}

void Waiter::look_for_obstacles(double now) {
  next_look_ = now + std::max(kBetweenLooks, patience_ * kBeforeSleeping);
  const double stalled = now - stalled_since_;
  has_noted_stalls_ = true;
  for (Chain& chain : chains_) {
    if (!chain.running) continue;
    const Wait wait = Wait::of(*chain.next);
    chain.suspicion = find_obstacle(wait, stalled);
    if (!chain.suspicion) warn_if_due(wait, stalled, warned_after_);
  }
}

void Waiter::clear_stalls() {
  has_noted_stalls_ = false;
  for (const Chain& chain : chains_) chain.end[-1].comm->board.note_stall({});
}

// Whether there were any.
bool Waiter::run_idle_callbacks() {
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

void Waiter::yield(double now) {
  std::atomic<bool>& yielding = first_stalled().comm->board.own().yielding;
  yielding.store(true, std::memory_order_relaxed);
  sched_yield();
  yielding.store(false, std::memory_order_relaxed);
  on_cpu_since_ = now_seconds();
  count_waiting(on_cpu_since_);
  // Beside a busy program a yield gives away a whole time slice, where a woken sleeper would run at once.
  if (on_cpu_since_ - now > patience_ * kSlowYield) avoid_yielding_until = on_cpu_since_ + kWithoutYielding;
}

void Waiter::sleep() {
  const Communicator& first = *first_stalled().comm;
  bool must_poll = blocking_ && first.options.idle != nullptr;
  for (const Chain& chain : chains_) {
    if (!chain.running) continue;
    if (chain.suspicion) return;
    must_poll |= chain.next->comm != &first;
  }
  const double longest = must_poll ? kLongestSleepWhilePolling : kLongestSleep;
  asleep_ = &first.board.own().asleep;
  // Newly set: the chains get one more look before this thread sleeps.
  if (asleep_->exchange(1) == 0 || sleep_seconds_ == 0) {
    sleep_seconds_ = std::min(patience_ * kFirstSleep, longest);
    return;
  }
  if (!sleep_on_network()) sleep_while_set(*asleep_, sleep_seconds_);
  sleep_seconds_ = std::min(sleep_seconds_ * 4, longest);
}

// False if no call depends on it. A peer on this machine cannot end this sleep.
bool Waiter::sleep_on_network() {
  FarLink::Vigil vigil{sleep_seconds_};
  bool is_needed = false;
  for (const Chain& chain : chains_) {
    if (!chain.running) continue;
    for (const BoundLane& lane : chain.next->plan->lanes) {
      if (lane.cursor.awaited != nullptr) vigil.look_again_within(FarLink::Vigil::kWithoutADescriptor);
      if (lane.cursor.awaited_far != nullptr) lane.cursor.awaited_far->join(vigil);
      is_needed |= lane.cursor.awaited_far != nullptr;
      for (FarLink* link : lane.far_sends) {
        if (link == lane.cursor.awaited_far || !link->has_unfinished_sends()) continue;
        link->join(vigil);
        is_needed = true;
      }
    }
  }
  const timespec limit{0, static_cast<long>(vigil.seconds * 1e9)};
  if (is_needed) ppoll(vigil.entries, vigil.count, &limit, nullptr);
  return is_needed;
}

}  // namespace sennit
