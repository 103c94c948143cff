// The largest communicators, offsets and lifetimes that the CUDA path promises.
#include <thread>

#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

// A Move then has more operands than a warp has threads, and more sources than a batch.
TEST(SlowManyRanks, SixtyFourMatchTheReference) {
  run_one_thread({}, [] {
    Team team(std::vector<int>(64, 0), 0);
    EXPECT_TRUE(team.runs_correctly({kAllReduce, 37, SENNIT_BFLOAT16, SENNIT_AVG, 0, Values::kRounded}));
    for (const Collective collective : {kAllReduce, kAllToAllV, kAllGather, kBroadcast}) {
      EXPECT_TRUE(team.runs_correctly({collective, 5, SENNIT_INT64, SENNIT_SUM, 41}));
    }
  });
}

TEST(ManyRanks, SixtyFiveAreRefusedOnGpusAndStayUsable) {
  run_one_thread({}, [] {
    std::vector<sennit_comm> comms(65);
    ASSERT_OK(sennit_comm_init_all(comms.data(), 65, nullptr));
    EXPECT_ERROR(sennit_barrier(comms[0], sennit_cuda_stream(nullptr)), UNSUPPORTED, "at most 64");
    EXPECT_OK(sennit_comm_status(comms[0]));
    for (sennit_comm comm : comms) EXPECT_OK(sennit_comm_destroy(comm));
  });
}

TEST(FarBlocks, BeyondFourGibibytesAreReached) {
  run({}, [](Rank& rank) {
    Member member(rank);
    constexpr size_t kCount = 5000, kFar = (size_t{1} << 30) + 3;
    const GpuInts input(member.gpu, kCount, 7 + rank.index), check(member.gpu, kCount, 0);
    int32_t* output = nullptr;
    CUDA(cudaMalloc(reinterpret_cast<void**>(&output), (kFar + kCount) * sizeof(int32_t)));
    const size_t counts[] = {kCount, kCount}, displacements[] = {kFar, 0};
    ASSERT_OK(member.outcome(sennit_all_gather_v(input.data(), output, counts, displacements, SENNIT_INT32, member.comm,
                                                 member.gpu.stream(0))));
    for (const int owner : {0, 1}) {
      CUDA(cudaMemcpyAsync(check.data(), output + displacements[owner], check.bytes(), cudaMemcpyDefault,
                           member.gpu.native()));
      EXPECT_TRUE(check.holds(7 + owner));
    }
    CUDA(cudaFree(output));
  });
}

TEST(LateKernel, DoesNotAnswerTheLoanOfARankThatHasGivenUp) {
  const Variables lending = {{"SENNIT_ALGORITHM", "two_shot"}, {"SENNIT_PROTOCOL", "direct"}};
  run({2, Placement::kThreadsOnOneGpu, lending}, [](Rank& rank) {
    Member member(rank);
    const GpuInts data(member.gpu, 64, 1);
    if (rank.index == 1) {
      StreamGate gate(member.gpu.native());
      ASSERT_OK(sum(data, member.comm, member.gpu.stream(0)));
      rank.post();
      rank.await(2);
      gate.open();
      EXPECT_EQ(member.gpu.synchronize(), SENNIT_ERROR_ABORTED);
      rank.post();
      return;
    }
    rank.await(1);
    ASSERT_OK(sum(data, member.comm, member.gpu.stream(0)));
    ASSERT_OK(sennit_comm_interrupt(member.comm));
    EXPECT_EQ(member.gpu.synchronize(), SENNIT_ERROR_ABORTED);
    data.fill(9);
    rank.post();
    rank.await(3);
    EXPECT_TRUE(data.holds(9));
  });
}

TEST(JointLaunches, StayInOrderWithSeparateOnesOnOtherStreams) {
  run_one_thread({{"CUDA_DEVICE_MAX_CONNECTIONS", "32"}}, [] {
    Team team({0, 0});
    const GpuInts data[] = {{team.gpus[0], 3000, 1}, {team.gpus[1], 3000, 2}};
    const auto add_up = [&](int stream) {
      for (const int rank : {0, 1}) EXPECT_OK(sum(data[rank], team.ranks[rank].comm, team.gpus[rank].stream(stream)));
    };
    StreamGate gate(team.gpus[0].native(0));
    EXPECT_OK(sennit_group_start());
    add_up(0);
    EXPECT_OK(sennit_group_end());
    add_up(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    EXPECT_TRUE(is_busy(team.gpus[0].native(1)) && is_busy(team.gpus[1].native(1)));
    gate.open();
    for (const int rank : {0, 1}) {
      ASSERT_OK(team.gpus[rank].synchronize());
      EXPECT_TRUE(data[rank].holds(6));
    }
  });
}

TEST(GraphMixing, SwitchedOffLeavesOnlyTheKernelsInAGraph) {
  run({2, Placement::kProcessPerGpu, {{"SENNIT_CUDA_GRAPH_MIXING", "0"}}}, [](Rank& rank) {
    Member member(rank);
    const GpuInts data(member.gpu, 3000, 1);
    const Graph graph(member.gpu.native(), [&] {
      for (int i = 0; i < 2; ++i) EXPECT_OK(sum(data, member.comm, member.gpu.stream(0)));
    });
    EXPECT_EQ(graph.nodes(), 2);
    graph.replay(member.gpu.native());
    ASSERT_OK(sum(data, member.comm, member.gpu.stream(0)));
    graph.replay(member.gpu.native());
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_TRUE(data.holds(32));
  });
}

}  // namespace
}  // namespace sennit::test
