// Compares the ranks' records of their calls. Ranks that disagree may never meet on a link, or only send.
#pragma once

#include <optional>

#include "runtime/communicator.h"

namespace sennit {

// Whether the peer is known to differ from this rank in a remembered call. It never waits.
bool differs_from(const Communicator& comm, int peer);
// The oldest remembered call on which the peer is known to differ from this rank. It gives the others up to a second to
// show which side is the minority.
std::optional<Error> find_mismatch(const Communicator& comm, int peer);
// Likewise with every rank whose record is at hand, if it differs in this rank's latest call.
std::optional<Error> find_mismatch_in_latest_call(const Communicator& comm);

// A peer that has left without making all of this rank's collectives. Once this rank has left too, also one that made
// more, or others.
std::optional<Error> find_unmatched_leaver(const Communicator& comm);

}  // namespace sennit
