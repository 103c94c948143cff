// Ending a wait for a living peer: by timeout, interrupt or abort.
#include <chrono>
#include <cstdlib>
#include <thread>

#include "support/idle.h"
#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

constexpr double kTimeout = 0.5;  // also bounds the init, which must not run into it on a busy machine

// The last rank of three stays away until the others have given up.
void expect_timeout(Rank& rank, const Comm& comm) {
  if (rank.index == 2) {
    rank.await(2);
    wait_until([&] { return sennit_comm_status(comm) != SENNIT_SUCCESS; });
  } else {
    Ints data = ints(1000, 1);
    EXPECT_ERROR(sum(data, comm), TIMEOUT, "rank 2", "all_reduce", "SENNIT_TIMEOUT");
    rank.post();
  }
  EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), TIMEOUT, "rank 2");
}

// In a ring, one of the two waits only for the other, which is not to blame.
TEST(Timeout, NamesTheRankThatNeverCameAndTheCommunicator) {
  run_ranks(3, [](Rank& rank) {
    std::string name = "tensor-parallel";
    sennit_config config = config_with("ring");
    config.timeout_seconds = kTimeout;
    config.name = name.c_str();
    const Comm comm = rank.join(config);
    name.assign(name.size(), '?');
    expect_timeout(rank, comm);
    EXPECT_TRUE(mentions(sennit_last_error(), "tensor-parallel")) << sennit_last_error();
  });
}

TEST(Timeout, FromTheEnvironmentOverridesTheConfig) {
  run_processes(3, [](Rank& rank) {
    setenv("SENNIT_TIMEOUT", std::to_string(kTimeout).c_str(), 1);
    expect_timeout(rank, rank.join(config_with_timeout(-1)));
  });
}

TEST(Timeout, CountsOnlyTimeSpentWaiting) {
  run_ranks(2, [](Rank& rank) {
    const Comm hasty = rank.join(config_with_timeout(kTimeout)), patient = rank.join(config_with_timeout(-1));
    EXPECT_TRUE(works(hasty));
    if (rank.index == 1) std::this_thread::sleep_for(std::chrono::duration<double>(1.2 * kTimeout));
    EXPECT_TRUE(works(patient));
    if (rank.index == 1) linger();
    EXPECT_TRUE(works(hasty));
  });
}

TEST(Timeout, AtInitListsTheMissingRanks) {
  for (const int missing : {0, 2}) {
    run_ranks(4, [&](Rank& rank) {
      const sennit_unique_id id = rank.new_id();
      if (rank.index == missing) return;
      const sennit_config config = config_with_timeout(kTimeout);
      Comm comm;
      EXPECT_ERROR(sennit_comm_init_rank(comm.out(), 4, id, rank.index, &config), TIMEOUT, rank_name(missing));
      EXPECT_EQ(comm, nullptr);
    });
  }
}

TEST(Interrupt, FromAnotherThreadEndsEveryRanksWaitingAndLaterCalls) {
  run_ranks(3, [](Rank& rank) {
    IdleWatch watch;
    const Comm comm = rank.join(watch.config()), other = rank.join();
    Ints data = ints(1000, 1);
    watch.reset();
    std::jthread interrupter([&] {
      if (rank.index != 1) return;
      watch.await_blocked_call();
      linger();
      EXPECT_OK(sennit_comm_interrupt(comm));
      EXPECT_OK(sennit_comm_interrupt(comm));
    });
    if (rank.index == 2) wait_until([&] { return sennit_comm_status(comm) != SENNIT_SUCCESS; });
    EXPECT_ERROR(sum(data, comm), ABORTED, "rank 1");
    EXPECT_ERROR(sennit_comm_status(comm), ABORTED);
    EXPECT_ERROR(send(data, (rank.index + 1) % 3, comm), ABORTED, "rank 1");
    EXPECT_EQ(comm.rank(), rank.index);
    EXPECT_TRUE(works(other));
  });
}

TEST(Interrupt, FailsTheCallsOfASingleRankToo) {
  run_ranks(1, [](Rank& rank) {
    const Comm comm = rank.join();
    EXPECT_OK(sennit_comm_interrupt(comm));
    Ints data = {1};
    EXPECT_ERROR(sum(data, comm), ABORTED);
  });
}

TEST(Abort, WakesAndOutwaitsAThreadInsideACall) {
  run_ranks(2, [](Rank& rank) {
    IdleWatch watch;
    Comm comm = rank.join(watch.config());
    rank.barrier();
    Ints data = {1};
    if (rank.index == 1) {
      EXPECT_ERROR(receive(data, 0, comm), ABORTED, "rank 0");
      return;
    }
    watch.reset();
    sennit_comm handle = comm.release();
    const std::jthread aborter([&] {
      watch.await_blocked_call();
      EXPECT_OK(sennit_comm_abort(handle));
    });
    EXPECT_ERROR(receive(data, 1, handle), ABORTED);
  });
}

TEST(Abort, EndsQueuedCallsAndLeavesTheirStreamUsable) {
  run_ranks(2, [](Rank& rank) {
    Comm comm = rank.join();
    const Comm other = rank.join();
    const HostStream stream;
    Ints data = ints(kManyInts, 1);
    if (rank.index == 0) {
      for (int call = 0; call < 3; ++call) EXPECT_OK(sum(data, comm, stream));
      linger();
      EXPECT_OK(sennit_comm_abort(comm.release()));
      data = {};
      EXPECT_ERROR(sennit_host_stream_synchronize(stream), ABORTED);
    }
    EXPECT_OK(sennit_barrier(other, stream));
    EXPECT_OK(sennit_host_stream_synchronize(stream));
  });
}

// Once its call has failed, a rank may free its buffers: no peer may still be writing to them.
TEST(Interrupt, AmidCallsLeavesNoPeerWritingToThisRanksBuffers) {
  run_ranks(3, [](Rank& rank) {
    for (const bool registered : {false, true}) {
      const Comm comm = rank.join(config_with("auto", "direct"));
      const Window window(comm, kManyInts * 4);
      Ints plain = ints(kManyInts, 0);
      int32_t* data = registered ? window.as<int32_t>() : plain.data();
      const Ints marks = ints(kManyInts, 7);
      rank.barrier();
      const std::jthread interrupter([&] {
        linger();
        EXPECT_OK(sennit_comm_interrupt(comm));
      });
      while (sennit_all_reduce(data, data, kManyInts, SENNIT_INT32, SENNIT_MIN, comm, SENNIT_BLOCKING) == 0) continue;
      std::ranges::copy(marks, data);
      rank.barrier();
      EXPECT_TRUE(all_are(Ints(data, data + kManyInts), 7));
    }
  });
}

}  // namespace
}  // namespace sennit::test
