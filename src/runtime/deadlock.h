// Finds two communicators that ranks use in opposite orders. A process that is in both can see it: a peer that it waits
// for in one is stalled in the other, in a call that needs this process.
#pragma once

#include "runtime/diagnosis.h"

namespace sennit {

struct Deadlock {
  // It may ask other machines.
  Blame explain() const;
  // Fails both communicators, and returns the error for this one.
  Error declare(sennit_status status) const;

  const Wait& call;
  int peer;
  NumberedCall peers_call;
  std::shared_ptr<Communicator> other;
  bool is_certain;  // neither process has a thread left that could make the missing call
};

std::optional<Deadlock> find_deadlock(const Wait& call, const std::vector<int>& awaited);

// Whether one thread may be driving both. Ranks that share a process go by the thread that made them.
bool have_one_user(const Communicator& comm, const Communicator& other);
// Whether a stall in that communicator holds the program's only thread.
bool blocks_the_process(const Communicator& comm, const Stall& stall);

}  // namespace sennit
