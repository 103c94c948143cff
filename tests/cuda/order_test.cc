// What runs before what: streams, groups, communicators, and the host.
#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

void copy_ints(const GpuInts& from, const GpuInts& to, cudaStream_t stream) {
  CUDA(cudaMemcpyAsync(to.data(), from.data(), from.bytes(), cudaMemcpyDefault, stream));
}

TEST(Streams, ACallFollowsItsStreamsEarlierWorkAndReturnsAtOnce) {
  run({}, [](Rank& rank) {
    Member member(rank);
    Gpu& gpu = member.gpu;
    const GpuInts source(gpu, 1000, 7), data(gpu, 1000, 0), snapshot(gpu, 1000, 0);
    StreamGate gate(gpu.native(1));
    copy_ints(source, data, gpu.native(1));
    EXPECT_OK(sum(data, member.comm, gpu.stream(1)));
    copy_ints(data, snapshot, gpu.native(1));
    gate.open();
    ASSERT_OK(gpu.synchronize());
    EXPECT_TRUE(snapshot.holds(14));
  });
}

TEST(Streams, TheDefaultOnesServeToo) {
  run({}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const GpuInts data(member.gpu, 1000, 1);
    for (cudaStream_t stream : {cudaStream_t{}, cudaStreamPerThread, cudaStreamLegacy}) {
      ASSERT_OK(sum(data, member.comm, sennit_cuda_stream(stream)));
    }
    CUDA(cudaStreamSynchronize(cudaStreamLegacy));
    EXPECT_TRUE(data.holds(8));
  });
}

TEST(Streams, CallsOnDifferentOnesRunInTheOrderOfIssue) {
  run({}, [](Rank& rank) {
    Member member(rank);
    Gpu& gpu = member.gpu;
    const GpuInts first(gpu, 1000, 1), second(gpu, 1000, 0), third(gpu, 1000, 0);
    StreamGate gate(gpu.native(1));
    EXPECT_OK(sum(first, second, member.comm, gpu.stream(1)));
    EXPECT_OK(sum(second, third, member.comm, gpu.stream(2)));
    linger();
    EXPECT_TRUE(is_busy(gpu.native(2)));
    gate.open();
    ASSERT_OK(gpu.synchronize());
    EXPECT_TRUE(third.holds(4));
  });
}

TEST(Streams, OneMayBeDestroyedWithItsCallQueued) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts data(member.gpu, 1000, 1);
    if (rank.index == 1) linger();
    // CUDA may give each the handle of the one before.
    for (int round = 0; round < 5; ++round) {
      cudaStream_t stream = nullptr;
      CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      ASSERT_OK(sum(data, member.comm, sennit_cuda_stream(stream)));
      CUDA(cudaStreamDestroy(stream));
    }
    ASSERT_OK(member.outcome(sum(data, member.comm, member.gpu.stream(0))));
    EXPECT_TRUE(data.holds(64));
  });
}

TEST(GpuGroup, JoinsItsStreams) {
  run({}, [](Rank& rank) {
    Member member(rank);
    Gpu& gpu = member.gpu;
    const GpuInts source(gpu, 1000, 7), data(gpu, 1000, 0), snapshot(gpu, 1000, 0);
    StreamGate gate(gpu.native(1));
    copy_ints(source, data, gpu.native(1));
    EXPECT_OK(sennit_group_start());
    EXPECT_OK(sum(data, member.comm, gpu.stream(0)));
    for (const int stream : {1, 2}) EXPECT_OK(sennit_barrier(member.comm, gpu.stream(stream)));
    EXPECT_OK(sennit_group_end());
    copy_ints(data, snapshot, gpu.native(2));
    linger();
    gate.open();
    ASSERT_OK(gpu.synchronize());
    EXPECT_TRUE(snapshot.holds(14));
  });
}

// Each call cuts the data differently, so a block of threads reads what another has written.
TEST(GpuGroup, ACollectiveMayReadTheOutputOfTheOneBefore) {
  for (const size_t block : {700, 12'000}) {
    run({3}, [&](Rank& rank) {
      Member member(rank);
      const sennit_stream stream = member.gpu.stream(0);
      Ints values(3 * block);
      for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int32_t>(i) + rank.index;
      const GpuInts input(member.gpu, values), summed(member.gpu, 3 * block, 0), part(member.gpu, block, 0),
          whole(member.gpu, 3 * block, 0);
      ASSERT_OK(sennit_group_start());
      EXPECT_OK(sum(input, summed, member.comm, stream));
      EXPECT_OK(
          sennit_reduce_scatter(summed.data(), part.data(), block, SENNIT_INT32, SENNIT_SUM, member.comm, stream));
      EXPECT_OK(sennit_all_gather(part.data(), whole.data(), block, SENNIT_INT32, member.comm, stream));
      int32_t* const last = whole.data() + whole.count - 1;
      EXPECT_OK(sennit_all_reduce(last, last, 1, SENNIT_INT32, SENNIT_SUM, member.comm, stream));
      ASSERT_OK(member.outcome(sennit_group_end()));
      for (size_t i = 0; i < values.size(); ++i) values[i] = 9 * static_cast<int32_t>(i + 1);
      values.back() *= 3;
      EXPECT_EQ(whole.read(), values);
    });
  }
}

TEST(GpuGroup, MayHoldTwoCommunicatorsInAnyOrderAsOneLaunch) {
  run({2, Placement::kProcessPerGpu, {{"SENNIT_CUDA_BLOCKS", "1"}}}, [](Rank& rank) {
    Gpu gpu;
    Endpoint endpoints[] = {{rank.join(), gpu}, {rank.join(), gpu}};
    const CheckedCall calls[] = {{{kAllReduce, 30'000}, endpoints[0]}, {{kExchange, 30'000}, endpoints[1]}};
    const uint64_t launches = counters().kernel_launches;
    ASSERT_OK(sennit_group_start());
    for (const int which : {rank.index, 1 - rank.index}) EXPECT_OK(calls[which].issue(gpu.stream(0)));
    ASSERT_OK(sennit_group_end());
    ASSERT_OK(gpu.synchronize());
    EXPECT_EQ(counters().kernel_launches - launches, is_simulated() ? 1 : 0);
    for (const CheckedCall& call : calls) EXPECT_TRUE(call.verify());
  });
}

TEST(TwoCommunicators, RunAtOnceOnStreamsOfTheirOwn) {
  run({}, [](Rank& rank) {
    Gpu gpu;
    Endpoint endpoints[] = {{rank.join(), gpu}, {rank.join(), gpu}};
    for (const size_t count : {100, 50'000}) {
      const CheckedCall calls[] = {{{kAllReduce, count}, endpoints[0]}, {{kAllGather, count}, endpoints[1]}};
      for (const int which : {rank.index, 1 - rank.index}) ASSERT_OK(calls[which].issue(gpu.stream(1 + which)));
      ASSERT_OK(gpu.synchronize());
      for (const CheckedCall& call : calls) EXPECT_TRUE(call.verify());
    }
  });
}

TEST(HostAndGpu, CallsAlternateOnOneCommunicator) {
  run({3}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const HostStream host_stream;
    const GpuInts on_gpu(member.gpu, 5000, 1);
    Ints blocking = ints(5000, 2), queued = ints(5000, 5);
    for (int round = 0; round < 4; ++round) {
      ASSERT_OK(sum(blocking, member.comm));
      ASSERT_OK(sum(on_gpu, member.comm, member.gpu.stream(round % 2)));
      ASSERT_OK(sum(queued, member.comm, host_stream));
    }
    ASSERT_OK(sennit_host_stream_synchronize(host_stream));
    EXPECT_FALSE(mentions(member.comm.info().transport, "cuda"));
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_TRUE(on_gpu.holds(81));
    EXPECT_TRUE(all_are(blocking, 2 * 81));
    EXPECT_TRUE(all_are(queued, 5 * 81));
  });
}

TEST(HostAndGpu, AHostCallDoesNotWaitForKernels) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts data(member.gpu, 100, 1);
    StreamGate gate(member.gpu.native(1));
    EXPECT_OK(sum(data, member.comm, member.gpu.stream(1)));
    EXPECT_TRUE(works(member.comm));
    gate.open();
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_TRUE(data.holds(2));
  });
}

}  // namespace
}  // namespace sennit::test
