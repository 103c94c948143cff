// Runs a function as the ranks of a job. GoogleTest's assertions work inside it.
//
// Ranks always run in forked children, also as threads: the test's own process stays single-threaded and never enters
// the library, a hang can be killed, and a rank may change its environment freely. Children leave through exit(), so
// the sanitizers' checks and exit codes apply. Nothing that a rank started outlives the launch.
#pragma once

#include <chrono>
#include <functional>

#include "support/rank.h"
#include "support/sanitizers.h"

namespace sennit::test {

enum class RanksAs { kProcesses, kThreads };
// For tests that hold either way. ThreadSanitizer sees both ends of a link only among threads.
inline constexpr RanksAs kUsualRanks = kThreadSanitizer ? RanksAs::kThreads : RanksAs::kProcesses;

using RankBody = std::function<void(Rank&)>;

// Fails the test if a rank fails an assertion, throws, crashes, or is still running at the limit.
void launch(int ranks, RanksAs mode, const RankBody& body, std::chrono::milliseconds limit = std::chrono::minutes(2));

// As launch(), with the ranks put where make_device() needs them. The test program's platform defines both.
void run_ranks(int ranks, const RankBody& body);
void run_ranks(int ranks, RanksAs mode, const RankBody& body);

inline void run_processes(int ranks, const RankBody& body) { launch(ranks, RanksAs::kProcesses, body); }
inline void run_alone(const std::function<void()>& body) {
  run_processes(1, [&](Rank&) { body(); });
}

}  // namespace sennit::test
