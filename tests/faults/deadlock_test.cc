// Ranks that wait for each other, and mistakes for which nobody waits.
#include <thread>

#include "faults/arena.h"
#include "support/ints.h"

namespace sennit::test {
namespace {

sennit_config named(const char* name, double timeout_seconds = 0) {
  sennit_config config = config_with_timeout(timeout_seconds);
  config.name = name;
  return config;
}

class Deadlock : public OnEachTransport {};
INSTANTIATE_TEST_SUITE_P(Usual, Deadlock, testing::Values("shm", "tcp"), transport_name);

// ThreadSanitizer has a thread in every process, so there it takes the timeout.
TEST_P(Deadlock, OfTwoCommunicatorsInOppositeOrdersIsReportedWithoutWaitingForTheTimeout) {
  run_job(4, [](Rank& rank) {
    const double timeout_seconds = kThreadSanitizer ? 3 : 0;
    const Comm first = rank.join(named("dp", timeout_seconds)), second = rank.join(named("tp", timeout_seconds));
    const Comm& own = rank.index == 2 ? second : first;
    EXPECT_TRUE(failed_with(
        sennit_barrier(own, SENNIT_BLOCKING), kThreadSanitizer ? SENNIT_ERROR_TIMEOUT : SENNIT_ERROR_MISMATCH,
        {"deadlock", "\"dp\" holds up ranks 0-1, 3", "\"tp\" holds up rank 2 (", "opposite orders"}));
    EXPECT_EQ(culprits_of(own), Ranks{2});
    rank.barrier();
  });
}

TEST_P(Deadlock, ThatAnotherThreadCouldEndIsAWarningAndDoesNoHarm) {
  run_job(2, [](Rank& rank) {
    const Comm first = rank.join(named("dp")), second = rank.join(named("tp"));
    const LiveLog log;
    std::thread helper([&] {
      log.await("opposite orders");
      rank.barrier();
      EXPECT_TRUE(works(rank.index == 0 ? second : first));
    });
    EXPECT_TRUE(works(rank.index == 0 ? first : second));
    helper.join();
  });
}

TEST_P(Deadlock, OfReceivesListsEachRanksCall) {
  run_job(2, [](Rank& rank) {
    const Comm comm = rank.join(config_with_timeout(1));
    Ints data = {0};
    EXPECT_ERROR(receive(data, 1 - rank.index, comm), TIMEOUT, "wait for each other", "rank 0 in recv from rank 1",
                 "rank 1 in recv from rank 0");
    rank.barrier();
  });
}

TEST_P(Deadlock, IsNotClaimedOfARankThatAnotherCommunicatorHoldsUp) {
  run_job(3, [](Rank& rank) {
    const Comm world = rank.join(named("tp"));
    const sennit_config config = named("dp", 2);
    Comm pair;
    ASSERT_OK(sennit_comm_split(world, rank.index < 2 ? 0 : SENNIT_NO_COLOR, 0, pair.out(), &config));
    Ints data = {0};
    if (rank.index == 0) {
      EXPECT_ERROR(sum(data, pair), TIMEOUT, "rank 1 (", "held up in recv from rank 2 on \"tp\"", "there for rank 2 (");
      rank.post();
    } else if (rank.index == 1) {
      EXPECT_OK(receive(data, 2, world));
    } else {
      rank.await(1);
      EXPECT_OK(send(data, 1, world));
    }
    rank.barrier();
  });
}

TEST_P(Deadlock, ARankThatSkipsWhatNobodyWaitsForIsNamedAtDestroy) {
  run_job(2, [](Rank& rank) {
    Comm comm = rank.join();
    Ints data = {0};
    const auto broadcast = [&] {
      return sennit_broadcast(data.data(), data.data(), 1, SENNIT_INT32, 0, comm, SENNIT_BLOCKING);
    };
    EXPECT_OK(broadcast());
    if (rank.index == 0) {
      EXPECT_OK(broadcast());
    }
    rank.barrier();
    if (rank.index == 1) return;
    wait_until([&] { return sennit_comm_status(comm) != SENNIT_SUCCESS; });
    capture_log([&] {
      EXPECT_ERROR(sennit_comm_destroy(comm.release()), MISMATCH, "call #2: rank 1 (", "broadcast of 4 bytes");
    });
  });
}

TEST_P(Deadlock, IsNotSeenWhenTheWholeJobIsSuspendedPastTheTimeout) {
  run_job(2, [](Rank& rank) {
    const Comm comm = rank.join(config_with_timeout(1.5));
    EXPECT_TRUE(works(comm));
    std::jthread stopper([&] {
      linger();
      rank.stop_until(1, rank.index == 0 ? 2 : 2.2);
    });
    if (rank.index == 1) stopper.join();
    EXPECT_TRUE(works(comm));
  });
}

}  // namespace
}  // namespace sennit::test
