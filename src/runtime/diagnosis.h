// Finds out why a call is stuck or broken, and says which rank is at fault.
#pragma once

#include <bitset>
#include <optional>

#include "runtime/call.h"

namespace sennit {

inline constexpr double kSecondsBeforeWarning = 60;

// Not a list, since a healthy call may wait, and must not allocate.
using RankSet = std::bitset<shm::kMaxRanks>;

// A call that is held up, on the host or in a kernel.
struct Wait {
  static Wait of(const Call& call);

  Communicator& comm;
  CallShape shape;
  uint64_t sequence;  // 0 for a send or a receive
  RankSet awaited;
};

// Why the call can never go on, if that is so. A peer may have sent its last message just before it went, so the
// verdict holds only if the call still cannot advance afterwards.
std::optional<Error> find_obstacle(const Wait& call, double seconds_stalled);
// "all_reduce #12: ranks 2-3 have not made this call"
std::string describe_delay(const Wait& call);

// A rank that ended without leaving. It may have made all its calls first, so this alone fails no call.
std::optional<Error> find_death(const Communicator& comm);

Error explain(const Wait& call, const host::Fault& fault);

// Fails the communicator with `error` unless it has failed already, and returns the failure that stands. No peer
// touches this rank's buffers afterwards.
Error fail_communicator(Communicator& comm, const Error& error);

}  // namespace sennit
