#include <array>
#include <thread>

#include "support/gate.h"
#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

TEST(Group, StartsItsCallsAtTheOutermostEndAndRunsCollectivesInOrder) {
  run_ranks(3, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(100, 1);
    ASSERT_OK(sennit_group_start());
    ASSERT_OK(sennit_group_start());
    EXPECT_OK(sum(data, comm));
    ASSERT_OK(sennit_group_end());
    rank.barrier();
    EXPECT_TRUE(all_are(data, 1));
    EXPECT_OK(sum(data, comm));
    ASSERT_OK(sennit_group_end());
    EXPECT_TRUE(all_are(data, 9));
  });
}

TEST(Group, MayBeEmptyButMustHaveStartedOnThisThread) {
  run_alone([] {
    EXPECT_ERROR(sennit_group_end(), INVALID_USAGE, "group_start");
    ASSERT_OK(sennit_group_start());
    std::thread([] { EXPECT_ERROR(sennit_group_end(), INVALID_USAGE, "group_start"); }).join();
    EXPECT_OK(sennit_group_end());
    EXPECT_ERROR(sennit_group_end(), INVALID_USAGE, "group_start");
  });
}

TEST(Group, LeavesARefusedCallOut) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(10, 1);
    ASSERT_OK(sennit_group_start());
    if (rank.index == 0) {
      EXPECT_ERROR(sennit_broadcast(data.data(), data.data(), 10, SENNIT_INT32, 2, comm, SENNIT_BLOCKING),
                   INVALID_ARGUMENT, "root");
    }
    EXPECT_OK(sum(data, comm));
    EXPECT_OK(sennit_group_end());
    EXPECT_TRUE(all_are(data, 2));
  });
}

TEST(Group, ForgetsWhatIsClearedOnOneRankAlone) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints dropped = ints(10, 1), kept = ints(20, 1);
    EXPECT_ERROR(sennit_group_clear(), INVALID_USAGE, "group_start");
    ASSERT_OK(sennit_group_start());
    if (rank.index == 0) {
      EXPECT_OK(sum(dropped, comm));
      EXPECT_OK(sennit_group_clear());
    }
    EXPECT_OK(sum(kept, comm));
    EXPECT_OK(sennit_group_end());
    EXPECT_TRUE(all_are(dropped, 1));
    EXPECT_TRUE(all_are(kept, 2));
  });
}

// Odd ranks issue everything in the opposite order, which would deadlock if any call waited for the one before it.
TEST(Group, ProgressesCommunicatorsSendsAndReceivesTogether) {
  run_ranks(4, [](Rank& rank) {
    const Comm first = rank.join(), second = rank.join();
    const int next = (rank.index + 1) % 4, previous = (rank.index + 3) % 4;
    Ints ones = ints(kManyInts, 1), twos = ints(kManyInts, 2), mine = ints(kManyInts, rank.index), theirs = mine;
    const std::function<sennit_status()> calls[] = {[&] { return send(mine, next, first); },
                                                    [&] { return sum(ones, first); }, [&] { return sum(twos, second); },
                                                    [&] { return receive(theirs, previous, first); }};
    ASSERT_OK(sennit_group_start());
    for (int call = 0; call < 4; ++call) EXPECT_OK(calls[rank.index % 2 == 0 ? call : 3 - call]());
    ASSERT_OK(sennit_group_end());
    EXPECT_TRUE(all_are(ones, 4));
    EXPECT_TRUE(all_are(twos, 8));
    EXPECT_TRUE(all_are(theirs, previous));
  });
}

// Two processes of two ranks each, and no thread but the caller's.
TEST(Group, LetsOneThreadCreateSplitRegisterAndDriveSeveralRanks) {
  run_processes(2, [](Rank& process) {
    const sennit_unique_id id = process.new_id();
    std::array<Comm, 2> comms, children;
    std::array<void*, 2> memory = {};
    std::array<sennit_window, 2> windows = {};
    std::array<Ints, 2> totals;
    const auto for_both = [&](const std::function<sennit_status(int local, int rank)>& call) {
      ASSERT_OK(sennit_group_start());
      for (const int local : {0, 1}) EXPECT_OK(call(local, process.index + 2 * local));
      ASSERT_OK(sennit_group_end());
    };
    for_both([&](int i, int rank) { return sennit_comm_init_rank(comms[i].out(), 4, id, rank, nullptr); });
    for_both([&](int i, int rank) { return sennit_comm_split(comms[i], 0, -rank, children[i].out(), nullptr); });
    for_both([&](int i, int) { return sennit_mem_alloc(&memory[i], kManyInts * 4); });
    for_both([&](int i, int) { return sennit_window_register(children[i], memory[i], kManyInts * 4, &windows[i]); });
    for_both([&](int i, int rank) {
      EXPECT_EQ(comms[i].rank(), rank);
      EXPECT_EQ(children[i].rank(), 3 - rank);
      std::ranges::copy(ints(kManyInts, rank), static_cast<int32_t*>(memory[i]));
      totals[i] = ints(kManyInts, 0);
      return sennit_all_reduce(memory[i], totals[i].data(), kManyInts, SENNIT_INT32, SENNIT_SUM, children[i],
                               SENNIT_BLOCKING);
    });
    for (const int i : {0, 1}) {
      EXPECT_TRUE(all_are(totals[i], 6));
      EXPECT_OK(sennit_window_deregister(children[i], windows[i]));
      EXPECT_OK(sennit_mem_free(memory[i]));
    }
  });
}

TEST(Group, FollowsTheEarlierWorkOfEachStreamAndPrecedesTheirLaterWork) {
  run_alone([] {
    sennit_comm raw[2] = {};
    ASSERT_OK(sennit_comm_init_all(raw, 2, nullptr));
    const Comm comms[] = {Comm(raw[0]), Comm(raw[1])};
    const HostStream streams[2];
    const auto multiply_by_ten = [](sennit_status, void* value) { *static_cast<int32_t*>(value) *= 10; };
    for (const int held : {0, 1}) {
      Ints data[] = {{1}, {1}};
      Gate gate(streams[held]);
      EXPECT_OK(sennit_host_stream_add_callback(streams[held], multiply_by_ten, data[held].data()));
      ASSERT_OK(sennit_group_start());
      for (const int i : {0, 1}) EXPECT_OK(sum(data[i], comms[i], streams[i]));
      EXPECT_OK(sennit_group_end());
      EXPECT_OK(sennit_host_stream_add_callback(streams[1 - held], multiply_by_ten, data[1 - held].data()));
      linger();
      EXPECT_EQ(sennit_host_stream_query(streams[1 - held]), SENNIT_IN_PROGRESS);
      gate.open();
      for (const HostStream& stream : streams) EXPECT_OK(sennit_host_stream_synchronize(stream));
      EXPECT_EQ(data[held][0], 11);
      EXPECT_EQ(data[1 - held][0], 110);
    }
  });
}

TEST(Group, WithOneBlockingCallEndsOnlyWhenAllAreDone) {
  run_ranks(2, [](Rank& rank) {
    const Comm first = rank.join(), second = rank.join();
    const HostStream stream;
    Ints queued = ints(1000, 1), blocking = ints(1, 2);
    const auto dawdle = [](sennit_status, void*) { linger(); };
    EXPECT_OK(sennit_host_stream_add_callback(stream, dawdle, nullptr));
    ASSERT_OK(sennit_group_start());
    EXPECT_OK(sum(queued, first, stream));
    EXPECT_OK(sum(blocking, second));
    ASSERT_OK(sennit_group_end());
    EXPECT_TRUE(all_are(queued, 2));
    EXPECT_TRUE(all_are(blocking, 4));
  });
}

}  // namespace
}  // namespace sennit::test
