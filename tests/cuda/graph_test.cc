// Calls captured in CUDA graphs.
#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

std::deque<CheckedCall> prepare_all(const std::vector<Call>& calls, Endpoint& endpoint) {
  std::deque<CheckedCall> checked;
  for (const Call& call : calls) checked.emplace_back(call, endpoint);
  return checked;
}

void issue_on(sennit_stream stream, const std::deque<CheckedCall>& calls) {
  for (const CheckedCall& call : calls) EXPECT_OK(call.issue(stream));
}

void replay_among_eager_calls(Rank& rank, cudaStreamCaptureMode mode) {
  Member member(rank);
  Gpu& gpu = member.gpu;
  std::vector<Call> calls = every_collective(rank.size, 3000, 1);
  calls.insert(calls.end(), {Call{kAllReduce, 77}, Call{kAllReduce, 20'000, SENNIT_INT32}});
  std::deque<CheckedCall> captured = prepare_all(calls, member.endpoint);
  const auto capture = [&] { issue_on(gpu.stream(1), captured); };
  const Graph graph(gpu.native(1), capture, mode);
  Random shared(2), mine(rank.index);
  const auto any_stream = [&] { return mine.index(Device::kStreams); };
  for (int round = 0; round < 4; ++round) {
    for (CheckedCall& call : captured) call.refill(shared.next());
    const CheckedCall before(random_call(shared, shared.pick(kCollectives), 2000, rank.size), member.endpoint);
    const CheckedCall after(random_call(shared, kAllReduce, 2000, rank.size), member.endpoint);
    ASSERT_OK(before.issue(gpu.stream(any_stream())));
    graph.replay(gpu.native(any_stream()));
    ASSERT_OK(member.outcome(after.issue(gpu.stream(any_stream()))));
    for (const CheckedCall& call : captured) ASSERT_TRUE(call.verify()) << "in replay " << round;
    ASSERT_TRUE(before.verify());
    ASSERT_TRUE(after.verify());
  }
}

TEST(Graphs, ReplayEveryCollectiveWithNewInputAmongEagerCalls) {
  run({3}, [](Rank& rank) { replay_among_eager_calls(rank, cudaStreamCaptureModeGlobal); });
  run({2, Placement::kThreadsOnOneGpu},
      [](Rank& rank) { replay_among_eager_calls(rank, cudaStreamCaptureModeThreadLocal); });
}

TEST(Graphs, ReplayManyTimesBackToBackOnDifferentStreams) {
  constexpr int kReplays = 30;
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts data(member.gpu, 1000, rank.index);
    const auto call = [&] { EXPECT_OK(sum(data, member.comm, member.gpu.stream(0))); };
    const Graph graph(member.gpu.native(0), call);
    for (int replay = 0; replay < kReplays; ++replay) graph.replay(member.gpu.native(replay % Device::kStreams));
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_TRUE(data.holds(1 << (kReplays - 1)));
  });
}

TEST(Graphs, MayHoldTheFirstCallOfACommunicator) {
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kPinnedHost}) {
    run({2, placement}, [](Rank& rank) {
      Member member(rank, sennit_default_config(), 0);
      CheckedCall call({kAllReduce, 5000}, member.endpoint);
      const Graph graph(member.gpu.native(1), [&] { EXPECT_OK(call.issue(member.gpu.stream(1))); });
      EXPECT_EQ(graph.kernels(), 1);
      for (int round = 0; round < 2; ++round) {
        call.refill(round);
        graph.replay(member.gpu.native(1));
        ASSERT_OK(member.gpu.synchronize());
        EXPECT_TRUE(call.verify());
      }
    });
  }
}

TEST(Graphs, HoldTheRanksOfOneGpuAsOneKernel) {
  run_one_thread({}, [] {
    Team team({0, 0, 0}, 0);
    for (const Call& call : {Call{kAllReduce, 100}, Call{kReduceScatter, 5000}, Call{kExchange, 5000}}) {
      std::deque<CheckedCall> calls = team.prepare(call);
      const Graph graph(team.gpus[0].native(0), [&] {
        EXPECT_OK(sennit_group_start());
        issue_on(team.gpus[0].stream(0), calls);
        EXPECT_OK(sennit_group_end());
      });
      EXPECT_EQ(graph.kernels(), 1);
      for (int round = 0; round < 3; ++round) {
        for (CheckedCall& part : calls) part.refill(round);
        graph.replay(team.gpus[0].native(0));
        ASSERT_TRUE(team.finish(calls));
      }
    }
  });
}

TEST(Graphs, NeedNeitherCountArraysNorHostScalarsAtReplay) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts input(member.gpu, 3, rank.index + 1), gathered(member.gpu, 6, 0), scaled_sum(member.gpu, 3, 0);
    size_t counts[] = {2, 3}, displacements[] = {4, 0};
    int32_t scalar = rank.index == 0 ? 10 : 100;
    sennit_op op = SENNIT_SUM;
    ASSERT_OK(sennit_op_create_premul_sum(&op, &scalar, SENNIT_INT32, SENNIT_SCALAR_HOST, member.comm));
    const sennit_stream stream = member.gpu.stream(0);
    const Graph graph(member.gpu.native(0), [&] {
      EXPECT_OK(
          sennit_all_gather_v(input.data(), gathered.data(), counts, displacements, SENNIT_INT32, member.comm, stream));
      EXPECT_OK(sennit_all_reduce(input.data(), scaled_sum.data(), 3, SENNIT_INT32, op, member.comm, stream));
    });
    counts[0] = counts[1] = displacements[0] = displacements[1] = 1;
    scalar = 0;
    ASSERT_OK(sennit_op_destroy(op, member.comm));
    ASSERT_OK(sennit_op_create_premul_sum(&op, &scalar, SENNIT_INT32, SENNIT_SCALAR_HOST, member.comm));
    EXPECT_TRUE(runs_correctly({kAllToAllV, 50}, member.endpoint));
    graph.replay(member.gpu.native(0));
    EXPECT_EQ(gathered.read(), (Ints{2, 2, 2, 0, 1, 1}));
    EXPECT_TRUE(scaled_sum.holds(210));
  });
}

TEST(Graphs, ReadADeviceScalarAtEachReplay) {
  run({}, [](Rank& rank) {
    Member member(rank);
    for (const size_t count : {10, 30'000}) {
      const GpuInts scalar(member.gpu, 1, 0), input(member.gpu, count, rank.index + 1), output(member.gpu, count, 0);
      sennit_op op = SENNIT_SUM;
      ASSERT_OK(sennit_op_create_premul_sum(&op, scalar.data(), SENNIT_INT32, SENNIT_SCALAR_DEVICE, member.comm));
      const Graph graph(member.gpu.native(0), [&] {
        EXPECT_OK(
            sennit_all_reduce(input.data(), output.data(), count, SENNIT_INT32, op, member.comm, member.gpu.stream(0)));
      });
      ASSERT_OK(sennit_op_destroy(op, member.comm));
      for (const int32_t factor : {3, -7}) {
        scalar.fill(rank.index == 0 ? factor : 100 * factor);
        graph.replay(member.gpu.native(0));
        EXPECT_TRUE(output.holds(201 * factor));
      }
    }
  });
}

constexpr size_t kCallsInLongGroup = 200;

// A call for each element.
void sum_one_by_one(const GpuInts& data, Member& member) {
  EXPECT_OK(sennit_group_start());
  for (int32_t* next = data.data(); next != data.data() + data.count; ++next) {
    EXPECT_OK(sennit_all_reduce(next, next, 1, SENNIT_INT32, SENNIT_SUM, member.comm, member.gpu.stream(1)));
  }
  EXPECT_OK(sennit_group_end());
}

TEST(LongGroup, IsOneLaunchAndKeepsItsListWhileOthersAreQueued) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts first(member.gpu, kCallsInLongGroup, 1), second(member.gpu, kCallsInLongGroup, 10);
    const uint64_t launches = counters().kernel_launches;
    StreamGate gate(member.gpu.native(1));
    sum_one_by_one(first, member);
    sum_one_by_one(second, member);
    gate.open();
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_EQ(counters().kernel_launches - launches, is_simulated() ? 2 : 0);
    EXPECT_TRUE(first.holds(2));
    EXPECT_TRUE(second.holds(20));

    const uint64_t pinned = counters().pinned_allocations;
    sum_one_by_one(first, member);
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_EQ(counters().pinned_allocations, pinned) << "a list that has been read can be used again";
    EXPECT_TRUE(first.holds(4));
  });
}

TEST(LongGroup, IsOneKernelOfAGraphAndOutlivesEagerOnes) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts captured(member.gpu, kCallsInLongGroup, 1), eager(member.gpu, kCallsInLongGroup, 10);
    const Graph graph(member.gpu.native(1), [&] { sum_one_by_one(captured, member); });
    EXPECT_EQ(graph.kernels(), 1);
    for (const int32_t factor : {2, 4}) {
      sum_one_by_one(eager, member);
      graph.replay(member.gpu.native(1));
      ASSERT_OK(member.gpu.synchronize());
      EXPECT_TRUE(captured.holds(factor));
      EXPECT_TRUE(eager.holds(10 * factor));
    }
  });
}

TEST(Graphs, KeepCallsOnDifferentStreamsOfOneCaptureInOrder) {
  run({}, [](Rank& rank) {
    Member member(rank);
    Gpu& gpu = member.gpu;
    const GpuInts first(gpu, 20'000, 0), second(gpu, 20'000, 0), third(gpu, 20'000, 0);
    cudaStream_t origin = gpu.native(1), branch = gpu.native(2);
    const Graph graph(origin, [&] {
      make_wait(branch, origin);
      EXPECT_OK(sum(first, second, member.comm, gpu.stream(1 + rank.index)));
      EXPECT_OK(sum(second, third, member.comm, gpu.stream(2 - rank.index)));
      make_wait(origin, branch);
    });
    for (const int32_t value : {1, 5, 9}) {
      first.fill(value);
      graph.replay(origin);
      ASSERT_OK(gpu.synchronize());
      EXPECT_TRUE(third.holds(4 * value));
    }
  });
}

TEST(Graphs, RefuseAGroupThatIsOnlyPartlyCaptured) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const sennit_stream eager = member.gpu.stream(2);
    const auto mix = [&] {
      if (rank.index == 1) return;
      EXPECT_OK(sennit_group_start());
      EXPECT_OK(sennit_barrier(member.comm, member.gpu.stream(1)));
      EXPECT_OK(sennit_barrier(member.comm, eager));
      EXPECT_ERROR(sennit_group_end(), INVALID_USAGE, "capture");
    };
    EXPECT_EQ(Graph(member.gpu.native(1), mix).kernels(), 0);
    EXPECT_TRUE(works_on_gpu(member.endpoint));
  });
}

}  // namespace
}  // namespace sennit::test
