// Whatever goes wrong, kernels end, and every rank learns why.
#include <chrono>
#include <optional>
#include <thread>

#include "cuda/support/gpu_ints.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

// Far below the default timeout, with room for a busy machine.
constexpr double kPromptSeconds = 3;

double seconds_for(const std::function<void()>& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Each leaves rank 0 in a different wait when rank 1 stays away.
constexpr Call kWaits[] = {
    {kAllReduce, 100},                                                        // in the small kernel
    {kAllGather, 100},                                                        // for a packet
    {.collective = kRelay, .count = 50'000, .root = 1},                       // for a slot
    {.collective = kRelay, .count = 200'000},                                 // for room
    {.collective = kRelay, .count = 50'000, .registered_input = kEveryRank},  // for the return of a loan
};

TEST(Interrupt, EndsAKernelInAnyWaitFromEitherRank) {
  run({}, [](Rank& rank) {
    int interrupter = 0;
    for (const Call& call : kWaits) {
      if (call.registered_input != kNoRank && !Gpu().shares_windows()) continue;
      SCOPED_TRACE(describe(call));
      Member member(rank);
      const CheckedCall checked(call, member.endpoint);
      if (rank.index == 0) {
        EXPECT_OK(checked.issue(member.gpu.stream(0)));
        linger();
        EXPECT_TRUE(is_busy(member.gpu.native(0)));
      }
      rank.barrier();
      if (rank.index == interrupter) {
        EXPECT_OK(sennit_comm_interrupt(member.comm));
      }
      rank.barrier();
      EXPECT_LT(seconds_for([&] { EXPECT_ERROR(member.gpu.synchronize(), ABORTED, rank_name(interrupter)); }),
                kPromptSeconds);
      EXPECT_ERROR(sennit_barrier(member.comm, member.gpu.stream(0)), ABORTED);
      interrupter = 1 - interrupter;
    }
  });
}

TEST(Abort, EndsQueuedKernelsAndReplaysAndLeavesTheGpuUsable) {
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadsOnOneGpu}) {
    run({3, placement}, [](Rank& rank) {
      Gpu gpu;
      const GpuInts data(gpu, 30'000, 1);
      Comm comm = rank.join();
      ASSERT_OK(sennit_comm_attach_cuda(comm, gpu.ordinal));
      const auto call = [&] { EXPECT_OK(sum(data, comm, gpu.stream(0))); };
      if (rank.index < 2) {
        const Graph graph(gpu.native(0), call, cudaStreamCaptureModeThreadLocal);
        for (int queued = 0; queued < 5; ++queued) {
          call();
          graph.replay(gpu.native(0));
        }
        linger();
      }
      rank.barrier();
      const auto end = [&] {
        if (rank.index == 0) {
          EXPECT_OK(sennit_comm_abort(comm.release()));
        }
        CUDA(cudaStreamSynchronize(gpu.native(0)));
      };
      EXPECT_LT(seconds_for(end), kPromptSeconds);
      rank.barrier();
      if (rank.index > 0) {
        EXPECT_ERROR(sennit_comm_status(comm), ABORTED, rank_name(0));
      }
      Endpoint fresh(rank.join(), gpu);
      EXPECT_TRUE(works_on_gpu(fresh));
    });
  }
}

TEST(Abort, EndsAFirstCallThatWaitsToConnect) {
  run({}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    rank.barrier();
    if (rank.index == 0) {
      EXPECT_ERROR(member.outcome(sennit_barrier(member.comm, member.gpu.stream(0))), ABORTED);
    } else {
      linger();
      EXPECT_OK(sennit_comm_interrupt(member.comm));
    }
  });
}

// Ranks 0 and 2 make the call, and rank 1 does `instead` while they wait.
void expect_to_blame_rank_1(const Job& job, const Call& call, size_t window_bytes, sennit_status error,
                            const std::function<void(Rank&, std::optional<Member>&)>& instead) {
  SCOPED_TRACE(describe(call));
  run(job, [&](Rank& rank) {
    std::optional<Member> member;
    member.emplace(rank, sennit_default_config(), window_bytes);
    if (rank.index == 1) {
      rank.await(2);
      linger();
      return instead(rank, member);
    }
    const CheckedCall checked(call, member->endpoint);
    rank.post();
    const auto fail = [&] {
      EXPECT_TRUE(failed_with(member->outcome(checked.issue(member->gpu.stream(0))), error, {rank_name(1)}));
    };
    EXPECT_LT(seconds_for(fail), kPromptSeconds);
    EXPECT_NE(sennit_barrier(member->comm, member->gpu.stream(0)), SENNIT_SUCCESS);
  });
}

TEST(AbsentPeer, ThatWasKilledEndsTheKernelAndIsNamed) {
  const auto die = [](Rank& rank, std::optional<Member>&) { rank.die(); };
  expect_to_blame_rank_1({3}, {kAllReduce, 100}, kSmallWindow, SENNIT_ERROR_REMOTE, die);
  expect_to_blame_rank_1({3, Placement::kPinnedHost}, {kAllToAll, 30'000}, kSmallWindow, SENNIT_ERROR_REMOTE, die);
  expect_to_blame_rank_1({3}, {kAllReduce, 100}, 0, SENNIT_ERROR_REMOTE, die);
}

TEST(AbsentPeer, ThatDestroyedItsCommunicatorEndsTheKernelAndIsNamed) {
  const auto leave = [](Rank&, std::optional<Member>& member) { member.reset(); };
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadsOnOneGpu}) {
    expect_to_blame_rank_1({3, placement}, {kAllGather, 30'000}, kSmallWindow, SENNIT_ERROR_REMOTE, leave);
  }
  expect_to_blame_rank_1({3}, {kAllReduce, 100}, 0, SENNIT_ERROR_REMOTE, leave);
}

// Its memory must outlast the kernels that write to it.
TEST(AbsentPeer, ThatLeftBeforeTheCallIsNamedAndFaultsNoKernel) {
  for (const Placement placement : kPlacements) {
    run({2, placement}, [](Rank& rank) {
      std::optional<Member> member(std::in_place, rank);
      if (rank.index == 1) member.reset();
      rank.barrier();
      if (rank.index == 1) return rank.await(1);
      const CheckedCall call({kAllReduce, 30'000}, member->endpoint);
      EXPECT_ERROR(member->outcome(call.issue(member->gpu.stream(0))), REMOTE, rank_name(1), "destroyed");
      rank.post();
    });
  }
}

TEST(AbsentPeer, ThatSentItsMessageAndLeftIsNoFailure) {
  run({}, [](Rank& rank) {
    std::optional<Member> member(std::in_place, rank);
    const Call call = {.collective = kRelay, .count = 100, .root = 1};
    if (rank.index == 1) {
      EXPECT_TRUE(runs_correctly(call, member->endpoint));
      member.reset();
    }
    rank.barrier();
    if (rank.index == 0) {
      EXPECT_TRUE(runs_correctly(call, member->endpoint));
    }
  });
}

// Set-up has the same timeout, so it must not be too short for a busy machine.
constexpr double kShortTimeout = 1.5;

TEST(SlowPeer, TimesOutTheKernelAndIsNamed) {
  run({3}, [](Rank& rank) {
    Member member(rank, config_with_timeout(kShortTimeout));
    if (rank.index == 1) {
      rank.await(2);
      EXPECT_ERROR(sennit_comm_status(member.comm), TIMEOUT);
      return;
    }
    const CheckedCall call({kAllReduce, 100}, member.endpoint);
    const double seconds = seconds_for(
        [&] { EXPECT_ERROR(member.outcome(call.issue(member.gpu.stream(0))), TIMEOUT, rank_name(1), "all_reduce"); });
    EXPECT_GT(seconds, kShortTimeout / 2);
    EXPECT_LT(seconds, kShortTimeout + kPromptSeconds);
    rank.post();
  });
}

TEST(SlowPeer, IsNoTimeoutWhileOnlyTheStreamsAreHeldUp) {
  run({}, [](Rank& rank) {
    Member member(rank, config_with_timeout(kShortTimeout));
    const CheckedCall call({kAllReduce, 100}, member.endpoint);
    StreamGate gate(member.gpu.native(1));
    EXPECT_OK(call.issue(member.gpu.stream(1)));
    std::this_thread::sleep_for(std::chrono::duration<double>(kShortTimeout + 0.3));
    rank.barrier();
    gate.open();
    EXPECT_OK(member.gpu.synchronize());
    EXPECT_TRUE(call.verify());
  });
}

TEST(SharedStream, OfThreadsOnOneGpuGivesAnErrorAndNotAHang) {
  run({2, Placement::kThreadsOnOneGpu}, [](Rank& rank) {
    Member member(rank);
    cudaStream_t own = member.gpu.native(1), streams[2] = {};
    rank.all_gather(&own, streams, sizeof(cudaStream_t));
    const sennit_status issued = sennit_barrier(member.comm, sennit_cuda_stream(streams[0]));
    rank.barrier();
    CUDA(cudaStreamSynchronize(streams[0]));
    EXPECT_ERROR(member.outcome(issued), INVALID_USAGE, "same CUDA stream", "group");
    rank.barrier();
  });
}

}  // namespace
}  // namespace sennit::test
