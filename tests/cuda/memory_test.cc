// Windows, and the kinds of memory that CUDA has.
#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"

namespace sennit::test {
namespace {

constexpr size_t kLentInts = 40'000;  // too many for packets
constexpr size_t kLentBytes = kLentInts * sizeof(int32_t);

// Sums in place, with data that depend on `round`. Returns the protocol.
std::string sum_at(void* memory, Member& member, int round, size_t count = kLentInts) {
  Ints values = ints(count, round + member.endpoint.rank);
  auto* const bytes = reinterpret_cast<std::byte*>(values.data());
  member.gpu.upload(static_cast<std::byte*>(memory), bytes, count * sizeof(int32_t));
  EXPECT_OK(member.outcome(
      sennit_all_reduce(memory, memory, count, SENNIT_INT32, SENNIT_SUM, member.comm, member.gpu.stream(0))));
  member.gpu.download(bytes, static_cast<std::byte*>(memory), count * sizeof(int32_t));
  const int ranks = member.endpoint.size;
  EXPECT_TRUE(all_are(values, ranks * round + ranks * (ranks - 1) / 2)) << "in round " << round;
  return member.comm.info().protocol;
}

std::string protocol_in_window(const Member& member) { return member.gpu.shares_windows() ? "direct" : "staged"; }

TEST(GpuWindow, AtAnOffsetInAnAllocationIsUsedDirectlyUntilDeregistered) {
  run({3}, [](Rank& rank) {
    Member member(rank, config_with("two_shot"), 0);
    const GpuInts memory(member.gpu, 3 * kLentInts, -1);
    int32_t* const start = memory.data() + 1001 + 64 * rank.index;
    sennit_window window = nullptr;
    ASSERT_OK(sennit_window_register(member.comm, start, kLentBytes + 400, &window));
    EXPECT_EQ(sum_at(start, member, 1), protocol_in_window(member));
    EXPECT_EQ(sum_at(start + 100, member, 2), protocol_in_window(member));
    EXPECT_EQ(sum_at(start + 101, member, 3), "staged") << "it ends outside the window";
    EXPECT_EQ(sum_at(start - 1, member, 4), "staged") << "it starts outside the window";
    ASSERT_OK(sennit_window_deregister(member.comm, window));
    EXPECT_EQ(sum_at(start, member, 5), "staged");
  });
}

TEST(GpuWindow, MayBeMissingOnSomeRanks) {
  run({3}, [](Rank& rank) {
    Member member(rank, config_with("two_shot"), 0);
    const GpuInts memory(member.gpu, kLentInts, -1);
    sennit_window window = nullptr;
    const bool has_one = rank.index != 1;
    ASSERT_OK(
        sennit_window_register(member.comm, has_one ? memory.data() : nullptr, has_one ? kLentBytes : 0, &window));
    for (int round = 0; round < 2; ++round) sum_at(memory.data(), member, round);
    EXPECT_OK(sennit_window_deregister(member.comm, window));
  });
}

TEST(GpuWindow, TwoMayShareAnAllocation) {
  run({}, [](Rank& rank) {
    Member member(rank, config_with("two_shot"), 0);
    const GpuInts memory(member.gpu, 2 * kLentInts, -1);
    sennit_window first = nullptr, second = nullptr, third = nullptr;
    ASSERT_OK(sennit_window_register(member.comm, memory.data(), kLentBytes, &first));
    ASSERT_OK(sennit_window_register(member.comm, memory.data() + kLentInts, kLentBytes, &second));
    EXPECT_EQ(sum_at(memory.data(), member, 1), protocol_in_window(member));
    ASSERT_OK(sennit_window_deregister(member.comm, first));
    ASSERT_OK(sennit_window_register(member.comm, nullptr, 0, &third));  // peers now unmap the first
    EXPECT_EQ(sum_at(memory.data() + kLentInts, member, 2), protocol_in_window(member));
  });
}

// CUDA hands out the same address again, and a peer's mapping of the old memory must not serve for the new.
TEST(GpuWindow, MayBeFreedAllocatedAndRegisteredAgain) {
  run({}, [](Rank& rank) {
    Member member(rank, config_with("two_shot"), 0);
    uint64_t first_mappings = 0;
    for (int round = 0; round < 5; ++round) {
      void* memory = nullptr;
      CUDA(cudaMalloc(&memory, kLentBytes));
      sennit_window window = nullptr;
      ASSERT_OK(sennit_window_register(member.comm, memory, kLentBytes, &window));
      EXPECT_EQ(sum_at(memory, member, 10 * round), protocol_in_window(member));
      if (round == 0) first_mappings = counters().open_ipc_mappings;
      EXPECT_EQ(counters().open_ipc_mappings, first_mappings);
      ASSERT_OK(sennit_window_deregister(member.comm, window));
      CUDA(cudaFree(memory));
    }
  });
}

TEST(OtherMemory, PooledManagedAndPinnedBuffersWorkRegisteredOrNot) {
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadPerGpu}) {
    run({2, placement}, [](Rank& rank) {
      Member member(rank, config_with("two_shot"), 0);
      void *pooled = nullptr, *managed = nullptr, *pinned = nullptr;
      CUDA(cudaMallocAsync(&pooled, kLentBytes, member.gpu.native(0)));
      CUDA(cudaMallocManaged(&managed, kLentBytes));
      CUDA(cudaMallocHost(&pinned, kLentBytes));
      rank.barrier();
      int round = 0;
      for (void* memory : {pooled, managed, pinned}) {
        sum_at(memory, member, ++round, 100);
        sum_at(memory, member, ++round);
        sennit_window window = nullptr;
        ASSERT_OK(sennit_window_register(member.comm, memory, kLentBytes, &window));
        sum_at(memory, member, ++round);
        ASSERT_OK(sennit_window_deregister(member.comm, window));
      }
      rank.barrier();
      CUDA(cudaFreeAsync(pooled, member.gpu.native(0)));
      CUDA(cudaFree(managed));
      CUDA(cudaFreeHost(pinned));
    });
  }
}

// Guard bytes catch a stray write. The simulator, or compute-sanitizer, also catches a read past an exact allocation.
TEST(Kernels, ReadNothingBeyondTheirBuffers) {
  run({3}, [](Rank& rank) {
    for (const char* protocol : kProtocols) {
      Member member(rank, config_with(protocol == kProtocols[1] ? "ring" : "auto", protocol), 0);
      for (const size_t count : {1, 7, 1025}) {
        for (const size_t skipped : {0, 1}) {
          uint16_t* memory = nullptr;
          CUDA(cudaMalloc(reinterpret_cast<void**>(&memory), (skipped + count) * sizeof *memory));
          uint16_t* const data = memory + skipped;
          constexpr uint16_t kHalfOne = 0x3c00, kHalfThree = 0x4200;
          std::vector<uint16_t> values(count, kHalfOne);
          const sennit_stream stream = member.gpu.stream(0);
          CUDA(cudaMemcpyAsync(data, values.data(), count * sizeof *data, cudaMemcpyDefault, member.gpu.native(0)));
          ASSERT_OK(sennit_all_reduce(data, data, count, SENNIT_FLOAT16, SENNIT_SUM, member.comm, stream));
          ASSERT_OK(sennit_all_reduce(data, data, 2 * count, SENNIT_UINT8, SENNIT_MAX, member.comm, stream));
          ASSERT_OK(member.outcome(sennit_broadcast(data, data, count, SENNIT_FLOAT16, 1, member.comm, stream)));
          CUDA(cudaMemcpy(values.data(), data, count * sizeof *data, cudaMemcpyDefault));
          EXPECT_EQ(values, std::vector<uint16_t>(count, kHalfThree));
          CUDA(cudaFree(memory));
        }
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
