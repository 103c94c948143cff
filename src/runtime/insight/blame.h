// Who is at fault, given what is known of all ranks. A waiting rank, `sennit status` and `sennit diagnose` reason
// alike.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "control/standing.h"

namespace sennit {

struct Blame {
  std::vector<int> culprits;  // ascending
  std::string text;
};

// "rank 2 (node-b, pid 4411)"
using DescribeRank = std::function<std::string(int)>;
// One rank in full, or several by number.
std::string describe_ranks(const std::vector<int>& ranks, const DescribeRank& describe);

// The causes of `rank`'s stall, and not those that merely stall behind them: "rank 2 (...), which is stopped, and ..."
Blame blame_stall(std::span<const Standing> standings, int rank, const Stall& stall, const DescribeRank& describe);

// The ranks that made each version of one call.
using Camps = std::map<RecordedCall, std::vector<int>>;
// "rank 2 (...) called ...; ranks 0-1, 3 called .... Rank 2 is in the minority."
Blame blame_mismatch(const Camps& camps, const DescribeRank& describe);

// "whose latest call is #3, barrier"
std::string describe_progress(const Standing& standing, bool of_transfers);

}  // namespace sennit
