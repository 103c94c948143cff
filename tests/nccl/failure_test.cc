// Dead and absent ranks, asynchronous errors, and the ways out.
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "nccl/rig.h"

namespace sennit::nccl {
namespace {

TEST(NcclFailure, ADeathIsAnAsynchronousErrorAfterWhichTheOthersShrink) {
  run(3, [](Rank& rank) {
    Communicator *comm = join(rank, {.blocking = 0, .name = "dp"}), *smaller = nullptr;
    const Buffer data({1});
    Window* window = nullptr;
    ASSERT_NCCL(ncclCommWindowRegister(comm, data, data.bytes(), &window, 0));
    int dead = 1;
    if (rank.index == dead) {
      rank.await(2);
      rank.die();
    }
    ASSERT_NCCL(ncclAllReduce(data, data, 1, kInt, kSum, comm, nullptr));
    rank.post();
    data.read();
    std::thread([&] { EXPECT_EQ(settled(comm), kRemoteError); }).join();
    EXPECT_THAT(ncclGetLastError(nullptr), testing::HasSubstr("rank 1"));
    ASSERT_NCCL(ncclCommWindowDeregister(comm, window));
    EXPECT_EQ(ncclCommShrink(comm, &dead, 1, &smaller, nullptr, kShrinkAbort), kInProgress);
    ASSERT_NCCL(settled(comm));
    EXPECT_EQ(sum_over(smaller, rank.index + 1), 4);
    EXPECT_EQ(ncclCommFinalize(comm), kInProgress);  // as PyTorch ends the parent
    ASSERT_NCCL(settled(comm));
    ASSERT_NCCL(ncclCommDestroy(comm));
    ASSERT_NCCL(ncclCommDestroy(smaller));
  });
}

TEST(NcclFailure, ABlockingCommunicatorIsNeverInProgressToAWatchdog) {
  run(2, [](Rank& rank) {
    Communicator *comm = join(rank), *child = nullptr;
    if (rank.index == 1) rank.await(1);
    std::thread splitter([&] { EXPECT_EQ(ncclCommSplit(comm, 0, 0, &child, nullptr), kSuccess); });
    if (Result state = kInProgress; rank.index == 0) {
      test::linger();
      EXPECT_EQ(ncclCommGetAsyncError(comm, &state), kSuccess);
      EXPECT_EQ(state, kSuccess);
      rank.post();
    }
    splitter.join();
    ASSERT_NCCL(ncclCommDestroy(child));
    ASSERT_NCCL(ncclCommDestroy(comm));
  });
}

TEST(NcclFailure, AbortEndsAnInitASplitAndAKernelThatWaitForNobody) {
  run(2, [](Rank& rank) {
    Communicator *stuck = join(rank), *parent = join(rank, {.blocking = 0}), *other = join(rank, {.blocking = 0});
    const UniqueId id = shared_id(rank);
    if (rank.index == 0) {
      Config config{.blocking = 0};
      Communicator *lonely = nullptr, *child = nullptr, *orphan = nullptr;
      ASSERT_EQ(ncclCommInitRankConfig(&lonely, 2, id, 0, &config), kInProgress);
      ASSERT_NCCL(ncclCommAbort(lonely));
      ASSERT_EQ(ncclCommSplit(parent, 0, 0, &child, nullptr), kInProgress);
      ASSERT_NCCL(ncclCommAbort(child));
      ASSERT_EQ(ncclCommSplit(other, 0, 0, &orphan, nullptr), kInProgress);
      ASSERT_NCCL(ncclCommAbort(std::exchange(other, nullptr)));
      EXPECT_EQ(settled(orphan), kRemoteError);
      ASSERT_NCCL(ncclCommAbort(orphan));
      const Buffer data({1});
      ASSERT_NCCL(ncclAllReduce(data, data, 1, kInt, kSum, stuck, nullptr));
      ASSERT_NCCL(ncclCommAbort(std::exchange(stuck, nullptr)));
      data.read();
    }
    rank.barrier();
    for (Communicator* comm : {stuck, parent, other}) ASSERT_NCCL(ncclCommAbort(comm));
  });
}

// PyTorch ends every job so.
TEST(NcclFailure, AnIdleRanksAbortDoesNotFailThoseThatAreStillReceiving) {
  run(2, [](Rank& rank) {
    Communicator* comm = join(rank);
    const Buffer data({rank.index == 0 ? 42 : 0});
    if (rank.index == 1) rank.await(1);
    ASSERT_NCCL(ncclBcast(data, 1, kInt, 0, comm, nullptr));
    EXPECT_EQ(data.read(), Ints{42});
    ASSERT_NCCL(settled(comm));
    ASSERT_NCCL(ncclCommAbort(comm));
    rank.post();
  });
}

TEST(NcclFailure, ARankThatExitsWithoutADestroyIsMissedOnlyByACallThatNeedsIt) {
  run(2, [](Rank& rank) {
    Communicator* comm = join(rank);
    const Buffer data({rank.index == 0 ? 42 : 0});
    pollfd first_has_ended{static_cast<int>(syscall(SYS_pidfd_open, rank.all_gather(getpid())[0], 0)), POLLIN, 0};
    rank.barrier();
    if (rank.index == 1) test::wait_until([&] { return poll(&first_has_ended, 1, 0) == 1; });
    ASSERT_NCCL(settled(comm));
    ASSERT_NCCL(ncclBcast(data, 1, kInt, 0, comm, nullptr));
    EXPECT_EQ(data.read(), Ints{42});
    if (rank.index == 0) return;
    ASSERT_NCCL(settled(comm));
    sum_over(comm, 1);
    EXPECT_REFUSED(settled(comm), kRemoteError, "rank 0");
    ASSERT_NCCL(ncclCommAbort(comm));
  });
}

TEST(NcclFailure, RevokeStopsAKernelAndTheRestShrink) {
  run(2, [](Rank& rank) {
    Communicator *comm = join(rank), *smaller = nullptr;
    rank.barrier();
    if (int absent = 1; rank.index != absent) {
      const Buffer data({1});
      ASSERT_NCCL(ncclAllReduce(data, data, 1, kInt, kSum, comm, nullptr));
      ASSERT_NCCL(ncclCommRevoke(comm, 0));
      EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
      ASSERT_NCCL(settled(comm));
      EXPECT_REFUSED(ncclAllReduce(data, data, 1, kInt, kSum, comm, nullptr), kInvalidUsage, "revoked");
      ASSERT_NCCL(ncclCommShrink(comm, &absent, 1, &smaller, nullptr, 0));
      EXPECT_EQ(sum_over(smaller, 8), 8);
    }
    rank.barrier();
    ASSERT_NCCL(ncclCommDestroy(comm));
    ASSERT_NCCL(ncclCommDestroy(smaller));
  });
}

TEST(NcclFailure, SennitsTimeoutIsARemoteError) {
  run(1,
      [](Rank& rank) {
        Communicator* comm = nullptr;
        EXPECT_REFUSED(ncclCommInitRank(&comm, 2, shared_id(rank), 0), kRemoteError, "SENNIT_TIMEOUT");
        EXPECT_EQ(comm, nullptr);
      },
      {{"SENNIT_TIMEOUT", "0.2"}});
}

TEST(NcclFailure, WithoutADriverInitIsACudaError) {
  run(1,
      [](Rank& rank) {
        Communicator* comm = nullptr;
        void* memory = nullptr;
        EXPECT_REFUSED(ncclCommInitRank(&comm, 1, shared_id(rank), 0), kCudaError,
                       "ncclCommInitRank: CUDA finds no GPU");
        EXPECT_REFUSED(ncclMemAlloc(&memory, 8), kCudaError, "no GPU");
      },
      {{"GPUSIM_DRIVER", "none"}});
}

}  // namespace
}  // namespace sennit::nccl
