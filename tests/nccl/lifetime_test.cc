// Making communicators from nothing and from each other, and ending them.
#include <unistd.h>

#include "nccl/rig.h"

namespace sennit::nccl {
namespace {

// Each rank gives one more than its device's number.
void expect_sum_from_one_thread(const std::vector<Communicator*>& comms, const Ints& devices) {
  std::vector<Buffer> buffers;
  for (size_t i = 0; i < comms.size(); ++i) {
    int device = -1;
    ASSERT_NCCL(ncclCommCuDevice(comms[i], &device));
    ASSERT_EQ(device, devices[i]);
    cudaSetDevice(device);
    buffers.emplace_back(Ints{device + 1});
  }
  ncclGroupStart();
  for (size_t i = 0; i < comms.size(); ++i) ncclAllReduce(buffers[i], buffers[i], 1, kInt, kSum, comms[i], nullptr);
  ASSERT_NCCL(ncclGroupEnd());
  for (size_t i = 0; i < comms.size(); ++i) {
    cudaSetDevice(devices[i]);
    EXPECT_EQ(buffers[i].read()[0], std::reduce(devices.begin(), devices.end()) + std::ssize(devices));
  }
}

TEST(NcclLifetime, OneThreadCreatesSplitsAndEndsSeveralRanksInGroups) {
  run(1, [](Rank& rank) {
    const Ints devices{3, 1, 2};
    std::vector<Communicator*> all(3), grouped(3), children(3);
    ASSERT_NCCL(ncclCommInitAll(all.data(), 3, devices.data()));
    expect_sum_from_one_thread(all, devices);

    UniqueId ids[] = {shared_id(rank), shared_id(rank)};
    ncclGroupStart();
    for (int i = 0; i < 3; ++i) {
      cudaSetDevice(devices[i]);
      ASSERT_NCCL(ncclCommInitRankScalable(&grouped[i], 3, i, 2, ids, nullptr));
    }
    ASSERT_NCCL(ncclGroupEnd());
    ncclGroupStart();
    for (int i = 0; i < 3; ++i)
      ASSERT_NCCL(ncclCommSplit(grouped[i], i == 1 ? kNoColor : -7, -i, &children[i], nullptr));
    ASSERT_NCCL(ncclGroupEnd());
    EXPECT_EQ(children[1], nullptr);
    EXPECT_EQ(place_in(children[2]), std::pair(0, 2));
    expect_sum_from_one_thread({children[2], children[0]}, {2, 3});

    ncclGroupStart();
    for (Communicator* comm : grouped) ASSERT_NCCL(ncclCommFinalize(comm));
    for (const auto& comms : {all, grouped, children}) {
      for (Communicator* comm : comms) ASSERT_NCCL(ncclCommDestroy(comm));
    }
    ASSERT_NCCL(ncclGroupEnd());
  });
}

TEST(NcclLifetime, NonBlockingCallsReturnBeforeThePeerHasCome) {
  run(2, [](Rank& rank) {
    const UniqueId id = shared_id(rank);
    Config config{.blocking = 0};
    Communicator *comm = nullptr, *child = nullptr;
    const auto one_after_the_other = [&](int turn, const std::function<Result()>& call) {
      if (rank.index == 1) rank.await(turn);
      ASSERT_EQ(call(), kInProgress);
      if (Result state = kSuccess; rank.index == 0) {
        ASSERT_NCCL(ncclCommGetAsyncError(comm, &state));
        EXPECT_EQ(state, kInProgress);
        rank.post();
      }
      ASSERT_NCCL(settled(comm));
    };
    one_after_the_other(1, [&] { return ncclCommInitRankConfig(&comm, 2, id, rank.index, &config); });
    one_after_the_other(2, [&] { return ncclCommSplit(comm, 0, -rank.index, &child, nullptr); });
    EXPECT_EQ(place_in(child), std::pair(1 - rank.index, 2));
    EXPECT_EQ(sum_over(child, rank.index + 1), 3);
    EXPECT_EQ(ncclCommFinalize(child), kInProgress);
    ASSERT_NCCL(settled(child));
    EXPECT_REFUSED(ncclBcast(nullptr, 0, kInt, 0, child, nullptr), kInvalidUsage, "finalized");
    ASSERT_NCCL(ncclCommDestroy(comm));
    ASSERT_NCCL(ncclCommDestroy(child));
  });
}

TEST(NcclLifetime, AConfigOfAnyReleaseIsReadOnlyAsFarAsBothKnowIt) {
  run(1, [](Rank& rank) {
    struct {
      Config known{.blocking = 0};
      int later[20] = {1, 2, 3};
    } newer;
    newer.known.preamble.size = sizeof newer;
    Config older{.preamble = {offsetof(Config, blocking), kMagic, 21400}, .blocking = 0};
    Communicator *first = nullptr, *second = nullptr;
    EXPECT_EQ(ncclCommInitRankConfig(&first, 1, shared_id(rank), 0, &newer.known), kInProgress);
    EXPECT_EQ(ncclCommInitRankConfig(&second, 1, shared_id(rank), 0, &older), kSuccess);
    ASSERT_NCCL(ncclCommDestroy(first));
    ASSERT_NCCL(ncclCommDestroy(second));
  });
}

TEST(NcclLifetime, ARankIsShrunkAwayAndGrowsBackIn) {
  run(3, [](Rank& rank) {
    Communicator *comm = join(rank), *smaller = nullptr, *larger = nullptr;
    int excluded = 0;
    if (rank.index != excluded) {
      ASSERT_NCCL(ncclCommShrink(comm, &excluded, 1, &smaller, nullptr, 0));
      EXPECT_EQ(place_in(smaller), std::pair(rank.index - 1, 2));
      EXPECT_EQ(sum_over(smaller, rank.index + 1), 5);
    } else {
      EXPECT_REFUSED(ncclCommShrink(comm, &excluded, 1, &smaller, nullptr, 0), kInvalidArgument, "cannot exclude 0");
    }
    EXPECT_EQ(sum_over(comm, 1), 3);
    UniqueId own{}, ids[3];
    EXPECT_EQ(rank.index == 1 ? ncclCommGetUniqueId(smaller, &own) : kSuccess, kSuccess);
    rank.all_gather(&own, ids, sizeof own);
    ASSERT_NCCL(
        ncclCommGrow(smaller, 3, rank.index == 2 ? nullptr : &ids[1], rank.index == 0 ? 2 : -1, &larger, nullptr));
    EXPECT_EQ(place_in(larger), std::pair((rank.index + 2) % 3, 3));
    EXPECT_EQ(sum_over(larger, rank.index + 1), 6);
    for (Communicator* one : {comm, smaller, larger}) ASSERT_NCCL(ncclCommDestroy(one));
  });
}

TEST(NcclLifetime, AForkedChildsDestroyAndAnExitWithoutOneAreHarmless) {
  run(2, [](Rank& rank) {
    Communicator* comm = join(rank);
    EXPECT_TRUE(test::exits_cleanly(test::fork_child([&] { _exit(ncclCommDestroy(comm)); })));
    EXPECT_EQ(sum_over(comm, 2), 4);
    rank.barrier();
  });
}

}  // namespace
}  // namespace sennit::nccl
