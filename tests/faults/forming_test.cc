// Communicators that form on a thread of their own.
#include <thread>

#include "faults/arena.h"

namespace sennit::test {
namespace {

sennit_config nonblocking(double timeout_seconds = 0) {
  sennit_config config = config_with_timeout(timeout_seconds);
  config.nonblocking = 1;
  return config;
}

class Nonblocking : public OnEachTransport {};
INSTANTIATE_TEST_SUITE_P(Usual, Nonblocking, testing::Values("shm", "tcp"), transport_name);

TEST_P(Nonblocking, InitIsInProgressUntilAllHaveComeAndCallsWaitForIt) {
  run_job(3, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    const sennit_config config = nonblocking();
    if (rank.index == 2) rank.await(2);
    Comm comm;
    ASSERT_OK(sennit_comm_init_rank(comm.out(), 3, id, rank.index, &config));
    if (rank.index < 2) {
      EXPECT_EQ(sennit_comm_status(comm), SENNIT_IN_PROGRESS);
      rank.post();
    }
    if (rank.index == 0) wait_until([&] { return sennit_comm_status(comm) != SENNIT_IN_PROGRESS; });
    EXPECT_TRUE(works(comm));
    EXPECT_OK(sennit_comm_destroy(comm.release()));
  });
}

TEST_P(Nonblocking, InitEndsAtAnAbortWhichFreesEverything) {
  run_job(3, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    if (rank.index == 0) return rank.await(2);
    std::thread([] {}).join();  // a sanitizer starts its own thread with the first
    const Resources before = count_resources();
    const sennit_config config = nonblocking();
    sennit_comm comm = nullptr;
    ASSERT_OK(sennit_comm_init_rank(&comm, 3, id, rank.index, &config));
    linger();
    std::thread([&] { EXPECT_OK(sennit_comm_abort(comm)); }).join();
    wait_until([&] { return count_resources().threads == before.threads; });
    EXPECT_EQ(count_resources().descriptors, before.descriptors);
    EXPECT_EQ(count_resources().shared_mappings, before.shared_mappings);
    rank.post();
  });
}

TEST(NonblockingInit, AnInterruptWakesACallThatWaitsForIt) {
  run_alone([] {
    set_variables({{"RANK", "0"}, {"WORLD_SIZE", "2"}, {"MASTER_PORT", std::to_string(getpid())}});
    const sennit_config config = nonblocking();
    Comm comm;
    ASSERT_OK(sennit_comm_init_env(comm.out(), &config));
    std::jthread interrupter([&] {
      linger();
      EXPECT_OK(sennit_comm_interrupt(comm));
    });
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), ABORTED, "forming");
    EXPECT_ERROR(sennit_comm_status(comm), ABORTED);
  });
}

TEST(NonblockingInit, ReportsItsFailureThroughTheStatusAndIsNotInherited) {
  run_processes(1, [](Rank& rank) {
    const sennit_config config = nonblocking(0.2);
    Comm comm;
    ASSERT_OK(sennit_comm_init_rank(comm.out(), 2, rank.new_id(), 0, &config));
    wait_until([&] { return sennit_comm_status(comm) != SENNIT_IN_PROGRESS; });
    EXPECT_ERROR(sennit_comm_status(comm), TIMEOUT, "rank 1 of 2");
    EXPECT_TRUE(exits_cleanly(fork_child([&] {
      EXPECT_ERROR(sennit_comm_status(comm), INVALID_USAGE, "fork");
      EXPECT_OK(sennit_comm_abort(comm));
    })));
    EXPECT_OK(sennit_comm_destroy(comm.release()));
  });
}

TEST(NonblockingInit, AnAbortJustAsItSucceedsEndsTheCallThatWaitedForIt) {
  run_ranks(2, [](Rank& rank) {
    const sennit_config config = nonblocking();
    for (int round = 0; round < 10; ++round) {
      const sennit_unique_id id = rank.new_id();
      if (rank.index == 1) {
        rank.await(2 * round + 1);
        linger();  // for rank 0's call to begin
      }
      sennit_comm comm = nullptr;
      ASSERT_OK(sennit_comm_init_rank(&comm, 2, id, rank.index, &config));
      std::jthread caller([&] {
        if (rank.index == 1) return;
        rank.post();
        EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), ABORTED);
      });
      while (sennit_comm_status(comm) == SENNIT_IN_PROGRESS) continue;
      if (rank.index == 1) rank.await(2 * round + 2);
      EXPECT_OK(sennit_comm_abort(comm));
      if (rank.index == 0) rank.post();
    }
  });
}

TEST(NonblockingInit, SurvivesAnAbortAtAnyMoment) {
  run_ranks(3, [](Rank& rank) {
    const sennit_config config = nonblocking();
    for (int microseconds = 0; microseconds < 6'000; microseconds += 300) {
      sennit_comm comm = nullptr;
      ASSERT_OK(sennit_comm_init_rank(&comm, 3, rank.new_id(), rank.index, &config));
      std::this_thread::sleep_for(std::chrono::microseconds(microseconds * (rank.index + 1)));
      EXPECT_OK(sennit_comm_abort(comm));
    }
    EXPECT_TRUE(works(rank.join()));
  });
}

}  // namespace
}  // namespace sennit::test
