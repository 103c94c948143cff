// Making communicators from a unique id, from the caller's all-gather, and all in one process.
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <set>
#include <thread>

#include "support/ints.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

TEST(Library, ReportsItsVersionAndADistinctTextForEachStatus) {
  run_alone([] {
    EXPECT_EQ(sennit_version(), SENNIT_VERSION);
    EXPECT_NE(sennit_last_error(), nullptr);
    std::set<std::string> texts;
    for (int status = -1; status <= SENNIT_ERROR_UNSUPPORTED; ++status) texts.insert(sennit_status_string(status));
    EXPECT_EQ(texts.size(), SENNIT_ERROR_UNSUPPORTED + 2);
  });
}

TEST(Library, LogsTheLevelsThatTheSettingAdmits) {
  run_alone([] {
    setenv("SENNIT_LOG", "info", 1);
    const std::string log = capture_log([] {
      sennit_log(SENNIT_LOG_INFO, "admitted {} %s");
      sennit_log(SENNIT_LOG_DEBUG, "too fine");
    });
    EXPECT_TRUE(mentions(log, "admitted {} %s")) << log;
    EXPECT_FALSE(mentions(log, "too fine")) << log;
  });
}

TEST(InitRank, FormsACommunicatorWhicheverRankComesLastAndLogsNothing) {
  run_processes(3, [](Rank& rank) {
    unsetenv("SENNIT_LOG");
    const std::string log = capture_log([&] {
      for (int late = 0; late < 3; ++late) {
        const sennit_unique_id id = rank.new_id();
        if (rank.index == late) linger();
        const int chosen = (rank.index + 1) % 3;  // the id's maker need not be rank 0
        Comm comm;
        ASSERT_OK(sennit_comm_init_rank(comm.out(), 3, id, chosen, nullptr));
        EXPECT_EQ(comm.rank(), chosen);
        EXPECT_EQ(comm.size(), 3);
        EXPECT_STREQ(comm.info().algorithm, "none");
        EXPECT_TRUE(works(comm));
      }
    });
    EXPECT_EQ(log, "");
  });
}

TEST(InitRank, TwoIdsFormTwoCommunicatorsAtOnce) {
  run_ranks(5, [](Rank& rank) {
    const sennit_unique_id ids[] = {rank.new_id(), rank.new_id()};
    const int parity = rank.index % 2;
    Comm comm;
    ASSERT_OK(sennit_comm_init_rank(comm.out(), 3 - parity, ids[parity], rank.index / 2, nullptr));
    Ints total = {rank.index};
    ASSERT_OK(sum(total, comm));
    EXPECT_EQ(total[0], parity == 0 ? 6 : 4);
  });
}

TEST(InitRank, VariablesOverrideTheConfig) {
  run_processes(2, [](Rank& rank) {
    setenv("SENNIT_ALGORITHM", "ring", 1);
    setenv("SENNIT_PROTOCOL", "staged", 1);
    const Comm comm = rank.join(config_with("tree", "packet"));
    Ints data = ints(1000, 1);
    ASSERT_OK(sum(data, comm));
    EXPECT_STREQ(comm.info().algorithm, "ring");
    EXPECT_STREQ(comm.info().protocol, "staged");
  });
}

struct Gatherer {
  Rank& rank;
  int failing_call = -1;
  int calls = 0;
  std::thread::id caller = std::this_thread::get_id();

  static int all_gather(const void* send, void* receive, size_t bytes, void* self) {
    Gatherer& gatherer = *static_cast<Gatherer*>(self);
    EXPECT_EQ(std::this_thread::get_id(), gatherer.caller);
    if (gatherer.calls++ == gatherer.failing_call) return 1;
    gatherer.rank.all_gather(send, receive, bytes);
    return 0;
  }
  sennit_status init(Comm& comm) {
    return sennit_comm_init_all_gather(comm.out(), rank.size, rank.index, all_gather, this, nullptr);
  }
};

TEST(InitAllGather, UsesTheCallbackOnlyDuringTheCall) {
  for (const int ranks : {1, 4}) {
    run_ranks(ranks, [](Rank& rank) {
      Gatherer gatherer = {rank};
      Comm comm, child;
      ASSERT_OK(gatherer.init(comm));
      const int calls = gatherer.calls;
      EXPECT_EQ(comm.rank(), rank.index);
      ASSERT_OK(sennit_comm_split(comm, 0, 0, child.out(), nullptr));
      EXPECT_TRUE(works(comm));
      EXPECT_TRUE(works(child));
      EXPECT_OK(sennit_comm_destroy(comm.release()));
      EXPECT_EQ(gatherer.calls, calls);
    });
  }
}

TEST(InitAllGather, FailsWhenAnyCallOfTheCallbackFails) {
  run_ranks(3, [](Rank& rank) {
    Gatherer healthy = {rank};
    Comm comm;
    ASSERT_OK(healthy.init(comm));
    ASSERT_GT(healthy.calls, 0);
    for (int call = 0; call < healthy.calls; ++call) {
      Gatherer failing = {rank, call};
      Comm none;
      EXPECT_NE(failing.init(none), SENNIT_SUCCESS);
      EXPECT_TRUE(mentions(sennit_last_error(), "gather")) << sennit_last_error();
      EXPECT_EQ(none, nullptr);
    }
  });
}

TEST(InitAllGather, NamesARankThatNoNetworkReaches) {
  if (geteuid() != 0) {
    ASSERT_STRNE(std::getenv("CI"), "true") << "CI must run as root";
    GTEST_SKIP() << "making a network namespace needs root";
  }
  run_processes(3, [](Rank& rank) {
    if (rank.index == 2) {
      EXPECT_EQ(unshare(CLONE_NEWNET), 0);
    }
    Gatherer gatherer = {rank};
    Comm comm;
    EXPECT_ERROR(gatherer.init(comm), SYSTEM, "rank 2", "cannot reach rank 0");
  });
}

TEST(InitAll, GivesRanksThatThreadsOrStreamsOrOneGroupCanDrive) {
  run_alone([] {
    sennit_comm raw[3] = {};
    ASSERT_OK(sennit_comm_init_all(raw, 3, nullptr));
    const Comm comms[] = {Comm(raw[0]), Comm(raw[1]), Comm(raw[2])};
    Ints data[] = {ints(kManyInts, 0), ints(kManyInts, 1), ints(kManyInts, 2)};
    const HostStream streams[3];
    std::thread threads[3];

    for (int i = 0; i < 3; ++i) threads[i] = std::thread([&, i] { EXPECT_OK(sum(data[i], comms[i])); });
    for (std::thread& thread : threads) thread.join();
    for (int i = 0; i < 3; ++i) EXPECT_OK(sum(data[i], comms[i], streams[i]));
    ASSERT_OK(sennit_group_start());
    for (int i = 0; i < 3; ++i) EXPECT_OK(sum(data[i], comms[i]));
    ASSERT_OK(sennit_group_end());
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(comms[i].rank(), i);
      EXPECT_TRUE(all_are(data[i], 27));
    }
  });
}

}  // namespace
}  // namespace sennit::test
