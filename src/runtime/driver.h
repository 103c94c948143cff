// Runs calls to their end on the current thread, and does the waiting that the executor leaves to it.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "runtime/call.h"

namespace sennit {

// Calls of one communicator that run one after another. The first has started if `running`.
struct Chain {
  Call* next;
  Call* end;
  bool running = false;
  std::optional<Error> suspicion{};  // see find_obstacle()
};

// Advances the chains together, telling `on_end` of each as it ends. Returns the first failure.
// `blocking`: this is the caller's thread, so idle callbacks may run.
std::optional<Error> drive(std::span<Chain> chains, bool blocking, const std::function<void(Communicator&)>& on_end);

// Both throw the communicator's failure.
void finish_alone(Call& call, host::Progress so_far);

inline void run_alone(Call& call) {
  // A peer that is in step answers within this many looks, and then no clock is read.
  constexpr uint32_t kPolls = 64;
  Communicator& comm = *call.comm;
  comm.drain();
  comm.throw_if_failed();
  if (!call.start()) return;
  const host::Progress progress = comm.executor.advance(*call.plan, call.binding, comm.crowded ? 0 : kPolls);
  if (progress != host::Progress::kDone) finish_alone(call, progress);
}

}  // namespace sennit
