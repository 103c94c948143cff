// What `sennit status` and `sennit diagnose` both show of a communicator's ranks.
#pragma once

#include "runtime/insight/blame.h"
#include "runtime/insight/snapshot.h"

namespace sennit::command::observe {

// "communicator 1f3a… "dp", 4 ranks"
std::string heading_of(const Snapshot& snapshot);
DescribeRank describer_of(const Snapshot& snapshot);
// The call that it waits in, or else its latest.
std::string current_call(const Standing& standing);
// In columns. Control characters become spaces.
std::string table_of(const std::vector<std::vector<std::string>>& rows);

// "all_reduce #3 has waited 5 s for rank 2 (...), which ...", of the longest stall, if it is at least that long.
std::optional<Blame> blame_longest_stall(const Snapshot& snapshot, double least_seconds);

}  // namespace sennit::command::observe
