// Every other test here trusts the harness to notice failures.
#include <gtest/gtest-spi.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "support/checked_call.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

TEST(Harness, ReportsAFailedAssertionWithItsRank) {
  const auto body = [](Rank& rank) { EXPECT_NE(rank.index, 2); };
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(launch(3, RanksAs::kProcesses, body), "On rank 2");
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(launch(3, RanksAs::kThreads, body), "On rank 2");
}

TEST(Harness, ReportsAnExceptionAnExitCodeASignalAndAHang) {
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(run_alone([] { throw std::runtime_error("thrown"); }), "thrown");
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(run_alone([] { _exit(3); }), "exited with 3");
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(run_alone([] { kill(getpid(), SIGKILL); }), "signal 9");
  const auto hang = [](Rank& rank) { rank.await(1); };
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(launch(1, RanksAs::kThreads, hang, std::chrono::milliseconds(50)),
                                         "still running");
}

TEST(Harness, LeavesNoDescendantOfARankBehind) {
  const ScratchFile note;
  run_alone([&] { dprintf(note.descriptor(), "%d", fork_child([] { wait_until([] { return false; }); })); });
  EXPECT_EQ(kill(std::stoi(note.text()), 0), -1);
}

TEST(Harness, ACheckedCallThatNeverRanFailsItsCheck) {
  run_ranks(2, [](Rank& rank) {
    const auto device = make_device();
    Endpoint endpoint(rank.join(), *device);
    for (const Collective collective : {kAllReduce, kAllGather, kReduceScatter, kAllToAll}) {
      for (const RankSet in_place : {kNoRank, kEveryRank}) {
        EXPECT_FALSE(CheckedCall({.collective = collective, .count = 9, .in_place = in_place}, endpoint).verify());
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
