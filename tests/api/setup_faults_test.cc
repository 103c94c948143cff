// Mistakes and failures around the making and ending of communicators, windows and operations.
#include <thread>

#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

TEST(SetupFaults, ASplitDoesNotPassForAnAllGather) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Comm child;
    Ints data = ints(4, 7);
    const sennit_status status = rank.index == 0
                                     ? sennit_comm_split(comm, 0, 0, child.out(), nullptr)
                                     : sennit_all_gather(&data[2], data.data(), 2, SENNIT_INT32, comm, SENNIT_BLOCKING);
    EXPECT_ERROR(status, MISMATCH, "called comm_split", "called all_gather of 8 bytes");
    EXPECT_TRUE(all_are(data, 7));
  });
}

TEST(SetupFaults, AnotherCommunicatorsOperationIsRefused) {
  run_ranks(1, [](Rank& rank) {
    const Comm comms[] = {rank.join(), rank.join()};
    sennit_op ops[2];
    int32_t value = 3;
    for (const int i : {0, 1}) {
      ASSERT_OK(sennit_op_create_premul_sum(&ops[i], &value, SENNIT_INT32, SENNIT_SCALAR_HOST, comms[i]));
    }
    EXPECT_ERROR(sennit_all_reduce(&value, &value, 1, SENNIT_INT32, ops[0], comms[1], SENNIT_BLOCKING),
                 INVALID_ARGUMENT, "operation");
    EXPECT_EQ(value, 3);
  });
}

TEST(SetupFaults, RefusedSetUpLeavesTheRestOfItsGroupToRun) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const Window memory(comm, 4096);
    Comm child;
    sennit_window window = nullptr;
    Ints data = {1};
    ASSERT_OK(sennit_group_start());
    EXPECT_ERROR(sennit_window_register(comm, memory.as<char>(), 1 << 20, &window), INVALID_ARGUMENT, "allocation");
    EXPECT_OK(sum(data, comm));
    EXPECT_ERROR(sennit_comm_split(comm, 0, 0, child.out(), nullptr), INVALID_USAGE, "group");
    ASSERT_OK(sennit_group_end());
    EXPECT_EQ(data[0], 2);
  });
}

TEST(SetupFaults, AConfigFieldFromANewerHeaderIsRefusedOnlyIfSet) {
  run_alone([] {
    struct {
      sennit_config known = sennit_default_config();
      int64_t newer = 1;
    } config;
    config.known.struct_size = sizeof config;
    Comm comm;
    EXPECT_ERROR(sennit_comm_init_all(comm.out(), 1, &config.known), UNSUPPORTED, "newer");
    config.newer = 0;
    EXPECT_OK(sennit_comm_init_all(comm.out(), 1, &config.known));
  });
}

TEST(SetupFaults, WaitingRanksHearOfAnotherRanksBadSetting) {
  run_processes(2, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    const sennit_config config = config_with(rank.index == 1 ? "spiral" : "auto");
    Comm comm;
    // The excuse reaches only a rank that is waiting already.
    do {
      EXPECT_ERROR(sennit_comm_init_rank(comm.out(), 2, id, rank.index, &config), INVALID_ARGUMENT, "spiral");
    } while (rank.index == 1 && rank.posts() == 0);
    rank.post();
  });
}

TEST(SetupFaults, TheStatusShowsADeathThatNoCallWaitsFor) {
  run_processes(2, [](Rank& rank) {
    const Comm comm = rank.join();
    rank.barrier();
    if (rank.index == 1) rank.die();
    while (sennit_comm_status(comm) == SENNIT_SUCCESS) std::this_thread::sleep_for(1ms);
    EXPECT_ERROR(sennit_comm_status(comm), REMOTE, "rank 1");
  });
}

TEST(SetupFaults, AbortRescuesADestroyThatWaitsForAStuckCall) {
  run_processes(2, [](Rank& rank) {
    Comm comm = rank.join();
    if (rank.index == 0) {
      const HostStream stream;
      Ints data = {1};
      ASSERT_OK(sum(data, comm, stream));
      sennit_comm handle = comm.release();
      std::thread destroyer([&] {
        while (sennit_comm_destroy(handle) == SENNIT_ERROR_INVALID_USAGE) {
        }
      });
      // An overlapping call is refused once the destroy has begun.
      while (sennit_op_destroy(SENNIT_SUM, handle) != SENNIT_ERROR_INVALID_USAGE) std::this_thread::sleep_for(1ms);
      EXPECT_OK(sennit_comm_abort(handle));
      destroyer.join();
      EXPECT_ERROR(sennit_host_stream_synchronize(stream), ABORTED, "rank 0");
    }
    rank.barrier();
  });
}

}  // namespace
}  // namespace sennit::test
