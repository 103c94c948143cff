// What a call and a communicator may cost.
#include <cstdlib>

#include "cuda/support/heap.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"

namespace sennit::test {
namespace {

std::vector<uint64_t> costs_so_far() {
  const gpusim_counters now = counters();
  return {now.copies,         now.device_allocations, now.pinned_allocations,
          now.events_created, now.streams_created,    now.synchronizations};
}

TEST(WarmCall, IsOneLaunchWithNoAllocationOrSynchronization) {
  run({}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const sennit_stream streams[] = {member.gpu.stream(0), member.gpu.stream(1)};
    const auto connect = [&] { EXPECT_OK(sennit_barrier(member.comm, streams[0])); };
    EXPECT_TRUE(count_library_allocations(connect) > 0 || kAddressSanitizer) << "the count misses the library";
    for (const Collective collective : kCollectives) {
      for (const size_t count : {100, 10'000}) {
        const Call call = {.collective = collective, .count = count, .seed = 3};
        SCOPED_TRACE(describe(call));
        CheckedCall checked(call, member.endpoint);
        ASSERT_OK(member.outcome(checked.issue(streams[0])));
        checked.refill(4);

        const uint64_t launches = counters().kernel_launches;
        const std::vector<uint64_t> costs = costs_so_far();
        sennit_status status = SENNIT_SUCCESS;
        EXPECT_EQ(count_library_allocations([&] { status = checked.issue(streams[count == 100 ? 0 : 1]); }), 0);
        EXPECT_EQ(costs_so_far(), costs);
        ASSERT_OK(member.outcome(status));
        EXPECT_EQ(counters().kernel_launches - launches, is_simulated() ? 1 : 0);
        EXPECT_TRUE(checked.verify());
      }
    }
  });
}

// The most blocks that calls under various algorithms take on this rank.
int most_blocks_used(Rank& rank) {
  int most = 0;
  for (const char* algorithm : {"auto", "ring", "tree"}) {
    Member member(rank, config_with(algorithm), 0);
    for (const Call& call : {Call{kAllReduce, 2000}, Call{kAllReduce, 20'000}, Call{kExchange, 10'000}}) {
      EXPECT_TRUE(runs_correctly(call, member.endpoint)) << algorithm;
      EXPECT_GE(member.comm.info().cuda_blocks, 1);
      most = std::max(most, member.comm.info().cuda_blocks);
    }
  }
  return most;
}

TEST(Blocks, AreCappedByTheSetting) {
  for (const int cap : {0, 1, 2}) {
    run({3, Placement::kProcessPerGpu, {{"SENNIT_CUDA_BLOCKS", std::to_string(cap)}}}, [&](Rank& rank) {
      const int blocks = most_blocks_used(rank);
      EXPECT_TRUE(cap == 0 ? blocks > 2 : blocks == cap) << blocks << " blocks";
    });
  }
}

TEST(Blocks, AreCappedByEachRanksOwnSetting) {
  run({3}, [](Rank& rank) {
    const int caps[] = {3, 0, 1};
    setenv("SENNIT_CUDA_BLOCKS", std::to_string(caps[rank.index]).c_str(), 1);
    const int blocks = most_blocks_used(rank);
    if (caps[rank.index] != 0) {
      EXPECT_LE(blocks, caps[rank.index]);
    }
  });
}

void expect_memory_within(int ranks, const char* setting, size_t mebibytes) {
  run({ranks, Placement::kProcessPerGpu, {{"SENNIT_CUDA_MEMORY", setting}}}, [&](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    std::deque<CheckedCall> calls;
    for (const Call& call : every_collective(ranks, 200, 6)) calls.emplace_back(call, member.endpoint);
    const uint64_t own = counters().live_device_bytes;
    for (const CheckedCall& call : calls) ASSERT_OK(call.issue(member.gpu.stream(0)));
    ASSERT_OK(member.gpu.synchronize());
    for (const CheckedCall& call : calls) EXPECT_TRUE(call.verify());
    const size_t reported = member.comm.info().device_memory_bytes;
    EXPECT_GT(reported, 0);
    EXPECT_LE(reported, mebibytes << 20);
    EXPECT_EQ(counters().live_device_bytes - own, is_simulated() ? reported : 0);
  });
}

TEST(GpuMemory, IsAtMost64MebibytesARankAmongEight) { expect_memory_within(8, "", 64); }

TEST(GpuMemory, IsWithinTheSetting) {
  expect_memory_within(2, "1", 1);
  expect_memory_within(5, "7", 7);
}

}  // namespace
}  // namespace sennit::test
