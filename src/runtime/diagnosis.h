// Finds out why a call is stuck or broken, and says which rank is at fault.
#pragma once

#include <bitset>
#include <optional>

#include "runtime/call.h"
#include "runtime/insight/blame.h"

namespace sennit {

// Not a list, since a healthy call may wait, and must not allocate.
using RankSet = std::bitset<shm::kMaxRanks>;

// A call that is held up, on the host or in a kernel.
struct Wait {
  static Wait of(const Call& call);
  Stall as_stall(double seconds) const;
  // "all_reduce #12 on "dp""
  std::string title() const;

  Communicator& comm;
  CallShape shape;
  uint64_t sequence;  // 0 for a send or a receive
  RankSet awaited;
};

// Notes the stall on the board, and tells why the call can never go on, if that is so. A peer may have sent its last
// message just before it went, so the verdict holds only if the call still cannot advance afterwards.
std::optional<Error> find_obstacle(const Wait& call, double seconds_stalled);
// "all_reduce #12 is waiting for rank 2 (...), which is stopped, and ...". It may ask other machines.
Blame explain_delay(const Wait& call);
// Warns after a minute, or half the timeout, and then whenever the time has doubled. `warned_after` starts at 0.
void warn_if_due(const Wait& call, double seconds_stalled, double& warned_after);

DescribeRank describer_of(const Communicator& comm);

// A rank that ended without leaving. It may have made all its calls first, so this alone fails no call.
std::optional<Error> find_death(const Communicator& comm);

Error explain(const Wait& call, const host::Fault& fault);

// Fails the communicator with `error` unless it has failed already, and returns the failure that stands. No peer
// touches this rank's buffers afterwards.
Error fail_communicator(Communicator& comm, const Error& error);

}  // namespace sennit
