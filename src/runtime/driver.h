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

// How long a call waits in place for a peer that is in step, before the driver takes over.
inline uint32_t polls_for(const Communicator& comm) { return comm.ranks_per_cpu > 1 ? 0 : 128; }

// For a blocking call outside a group. Both throw the communicator's failure.
void run_alone(Call& call);
void finish_alone(Call& started);

}  // namespace sennit
