// The ten faults of docs/failures.md, in one of four ranks. tests/cuda runs these too.
#include <thread>

#include "faults/arena.h"
#include "support/checked_call.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

// A rank that has made one call, so that its links stand.
struct Player {
  explicit Player(Rank& rank, double timeout_seconds = 0, const char* algorithm = "ring")
      : device(make_device()),
        endpoint(rank.join(config_of(timeout_seconds, algorithm)), *device, 0),
        comm(endpoint.comm) {
    rank.barrier();
    EXPECT_TRUE(runs_correctly({.count = 77}, endpoint));
    rank.barrier();
  }

  static sennit_config config_of(double timeout_seconds, const char* algorithm) {
    sennit_config config = config_with(algorithm);
    config.timeout_seconds = timeout_seconds;
    return config;
  }

  sennit_status make(const Call& call) {
    const CheckedCall checked(call, endpoint);
    const sennit_status issued = checked.issue(device->stream(0)), finished = device->synchronize();
    return issued != SENNIT_SUCCESS ? issued : finished;
  }
  // A rank that only sends learns of it this way.
  sennit_status await_failure() const {
    wait_until([&] { return sennit_comm_status(comm) != SENNIT_SUCCESS; });
    return sennit_comm_status(comm);
  }

  const std::unique_ptr<Device> device;
  Endpoint endpoint;
  const Comm& comm;
};

void expect_no_other_rank_in(const std::string& text, int culprit) {
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(mentions(text, rank_name(rank) + " ("), rank == culprit) << text;
}

class TenFaults : public OnEachTransport {
 protected:
  // Rank 0 is special to the bootstrap, and rank 2 has no other part.
  int next_culprit() { return turns_++ % 2 == 0 ? 0 : 2; }
  // The simulator's first call is slow.
  static double short_timeout() { return scale() == Scale::kSimulated ? 3 : 1.5; }

 private:
  size_t turns_ = GetParam().size();
};
INSTANTIATE_TEST_SUITE_P(Usual, TenFaults, testing::Values("shm", "tcp"), transport_name);
#ifndef SENNIT_CUDA_OBJECTS  // all transports look alike to a kernel, and UCX cannot see the simulator's memory
INSTANTIATE_TEST_SUITE_P(Slow, TenFaults, testing::Values("ucx", "hostile"), transport_name);
#endif

TEST_P(TenFaults, AKilledRankIsNamedWithHostAndPidThoughItsChildLives) {
  for (const int culprit : {0, 2}) {
    run_job(4, [&](Rank& rank) {
      Player player(rank);
      if (cluster) {
        EXPECT_EQ(player.comm.info().transport, GetParam());
      }
      const std::string pid = "pid " + std::to_string(rank.all_gather(getpid())[culprit]) + ")";
      if (rank.index == culprit) {
        fork_child([] { pause(); });
        linger();
        rank.die();
      }
      EXPECT_ERROR(player.make({}), REMOTE, pid, cluster ? "(host" + std::to_string(culprit) : "(");
      expect_no_other_rank_in(sennit_last_error(), culprit);
      EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
    });
  }
}

TEST_P(TenFaults, AnotherCountTypeOperationRootOrCollectiveShowsBothCallsAndTheMinority) {
  struct Case {
    Call usual, odd;
    const char *usual_words, *odd_words;
  };
  const Case cases[] = {
      {{kAllReduce, 10}, {kAllReduce, 11}, "10 x float32", "11 x float32"},
      {{kAllReduce, 10}, {kAllReduce, 300'000}, "10 x float32", "300000 x float32"},
      {{kAllReduce, 10}, {kAllReduce, 10, SENNIT_INT32}, "10 x float32", "10 x int32"},
      {{.op = SENNIT_SUM}, {.op = SENNIT_MAX}, "with sum", "with max"},
      {{.collective = kBroadcast, .root = 0}, {.collective = kBroadcast, .root = 2}, "root 0", "root 2"},
      {{.collective = kBroadcast, .root = 0}, {.collective = kBroadcast, .root = 2}, "root 0", "root 2"},
      {{kAllReduce}, {kAllGather}, "all_reduce", "all_gather"}};
  for (const Case& one : cases) {
    const int culprit = next_culprit();
    if (scale() == Scale::kSimulated && (culprit == 0) == (GetParam() == "shm")) continue;  // the other transport's
    SCOPED_TRACE(describe(one.odd) + " on " + rank_name(culprit));
    run_job(4, [&](Rank& rank) {
      Player player(rank, 0, "auto");
      const sennit_status status = player.make(rank.index == culprit ? one.odd : one.usual);
      EXPECT_TRUE(status == SENNIT_ERROR_MISMATCH || (status == SENNIT_SUCCESS && one.usual.collective == kBroadcast));
      EXPECT_ERROR(player.await_failure(), MISMATCH, one.usual_words, one.odd_words, "minority: " + rank_name(culprit));
      EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
      rank.barrier();
    });
  }
}

TEST_P(TenFaults, ASkippedCallShowsAtTheFirstThatDiffersOrAtOnceUnderTags) {
  for (const bool tags : {false, true}) {
    const int culprit = next_culprit();
    run_job(4, [&](Rank& rank) {
      Player player(rank);
      sennit_status status = SENNIT_SUCCESS;
      for (int step = rank.index == culprit ? 2 : 1; status == SENNIT_SUCCESS; ++step) {
        EXPECT_OK(sennit_comm_set_tag(player.comm, tags ? step : 0));
        status = player.make({kAllReduce, step == 4 ? 6U : 5U});
      }
      EXPECT_ERROR(status, MISMATCH, tags ? "call #2" : "call #4", tags ? "tag 2" : "6 x", tags ? "tag 1" : "5 x");
      EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
      rank.barrier();
    });
  }
}

TEST_P(TenFaults, ASkippedLastCallShowsAtDestroy) {
  const int culprit = next_culprit();
  run_job(4, [&](Rank& rank) {
    Player player(rank);
    if (rank.index == culprit) return;
    EXPECT_ERROR(player.make({kAllReduce, 5}), REMOTE, "destroyed the communicator", "77 x float32", "5 x float32");
    EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
  });
}

TEST_P(TenFaults, AStoppedOrBusyRankEarnsAWarningThatSaysWhichAndDoesNoHarmIfItReturns) {
  for (const bool stops : {true, false}) {
    const int culprit = next_culprit();
    run_job(4, [&](Rank& rank) {
      Player player(rank, short_timeout() + 3);
      if (rank.index == culprit) {
        stops ? rank.stop_until(3) : rank.await(3);
        EXPECT_OK(player.make({}));
        return;
      }
      const LiveLog log;
      std::thread reader([&] {
        log.await("is waiting for");
        rank.post();
      });
      EXPECT_OK(player.make({}));
      reader.join();
      EXPECT_TRUE(mentions(log.text(), stops ? "is stopped" : "is busy elsewhere")) << log.text();
      EXPECT_TRUE(mentions(log.text(), "call is #1, all_reduce of 77 x float32")) << log.text();
      expect_no_other_rank_in(log.text(), culprit);
    });
  }
}

TEST_P(TenFaults, ABusyRankIsNamedAtTheTimeout) {
  const int culprit = next_culprit();
  run_job(4, [&](Rank& rank) {
    Player player(rank, short_timeout());
    if (rank.index == culprit) return rank.await(3);
    EXPECT_ERROR(player.make({}), TIMEOUT, "is busy elsewhere", "latest call is #1");
    expect_no_other_rank_in(sennit_last_error(), culprit);
    EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
    rank.post();
    rank.await(3);
  });
}

TEST_P(TenFaults, ARankThatIsStoppedInsideACallIsBlamedAndNotItsNeighbours) {
  const int culprit = next_culprit();
  run_job(4, [&](Rank& rank) {
    Player player(rank, short_timeout());
    std::jthread stopper([&] {
      linger();
      if (rank.index == culprit) rank.stop_until(3);
    });
    sennit_status status = SENNIT_SUCCESS;
    while (status == SENNIT_SUCCESS) status = player.make({.count = 3'000});
    if (rank.index == culprit) return;
    EXPECT_ERROR(status, TIMEOUT, "is stopped");
    EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
    rank.post();
    rank.await(3);
  });
}

#ifndef SENNIT_CUDA_OBJECTS  // init knows nothing of GPUs
TEST_P(TenFaults, RanksThatNeverStartAreListed) {
  run_job(4, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    if (rank.index % 2 == 0) return rank.await(2);
    const sennit_config config = config_with_timeout(1);
    Comm comm;
    EXPECT_ERROR(sennit_comm_init_rank(comm.out(), 4, id, rank.index, &config), TIMEOUT, "ranks 0, 2 of 4");
    rank.post();
  });
}
#endif

class TenFaultsOnANetwork : public TenFaults {};
INSTANTIATE_TEST_SUITE_P(Usual, TenFaultsOnANetwork, testing::Values("tcp"), transport_name);
#ifndef SENNIT_CUDA_OBJECTS
INSTANTIATE_TEST_SUITE_P(Slow, TenFaultsOnANetwork, testing::Values("ucx"), transport_name);
#endif

TEST_P(TenFaultsOnANetwork, APartitionTellsWhoCannotReachWhom) {
  const int culprit = next_culprit();
  run_job(4, [&](Rank& rank) {
    Player player(rank, short_timeout() + 2);
    if (rank.index == culprit) cluster->plug(culprit, false);
    rank.barrier();
    const std::string others = culprit == 0 ? "ranks 1-3" : "ranks 0-1, 3";
    EXPECT_ERROR(player.make({}), REMOTE,
                 "cannot reach " + (rank.index == culprit ? others : rank_name(culprit) + " (host"));
    EXPECT_EQ(culprits_of(player.comm), Ranks{culprit});
    rank.barrier();
  });
}

}  // namespace
}  // namespace sennit::test
