// Windows and their allocator. The conformance sweeps cover collectives on registered buffers.
#include <unistd.h>

#include <algorithm>

#include "support/gate.h"
#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

constexpr size_t kCount = 100'000;
constexpr size_t kBytes = kCount * sizeof(int32_t);

void expect_sum_in(void* memory, sennit_comm comm, int ranks, int32_t value = 1) {
  auto* data = static_cast<int32_t*>(memory);
  std::ranges::copy(ints(kCount, value), data);
  EXPECT_OK(sennit_all_reduce(data, data, kCount, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING));
  EXPECT_TRUE(all_are(Ints(data, data + kCount), ranks * value));
}

TEST(Allocator, GivesZeroedPageAlignedMemory) {
  run_alone([] {
    for (const size_t bytes : {1, 4097, 1, 100'000}) {
      void* memory = nullptr;
      ASSERT_OK(sennit_mem_alloc(&memory, bytes));
      auto* first = static_cast<char*>(memory);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % getpagesize(), 0);
      EXPECT_EQ(std::count(first, first + bytes, 0), bytes);
      std::fill_n(first, bytes, 1);
      EXPECT_OK(sennit_mem_free(memory));
    }
  });
}

TEST(Allocator, RefusesWhatItCannotDoAndWhatItDidNotAllocate) {
  run_alone([] {
    void* memory = nullptr;
    EXPECT_ERROR(sennit_mem_alloc(nullptr, 1), INVALID_ARGUMENT, "NULL");
    EXPECT_NE(sennit_mem_alloc(&memory, SIZE_MAX), SENNIT_SUCCESS);
    EXPECT_OK(sennit_mem_free(nullptr));
    EXPECT_ERROR(sennit_mem_free(&memory), INVALID_ARGUMENT, "sennit_mem_alloc");
    ASSERT_OK(sennit_mem_alloc(&memory, 8192));
    EXPECT_ERROR(sennit_mem_free(static_cast<char*>(memory) + 4096), INVALID_ARGUMENT, "sennit_mem_alloc");
    EXPECT_OK(sennit_mem_free(memory));
    EXPECT_ERROR(sennit_mem_free(memory), INVALID_ARGUMENT, "sennit_mem_alloc");
  });
}

TEST(Window, KeepsItsMemoryFromBeingFreedUntilDeregisteredOrDestroyed) {
  run_ranks(2, [](Rank& rank) {
    Comm first = rank.join(), second = rank.join();
    void* memory = nullptr;
    sennit_window windows[2] = {};
    ASSERT_OK(sennit_mem_alloc(&memory, kBytes));
    ASSERT_OK(sennit_window_register(first, memory, kBytes, &windows[0]));
    ASSERT_OK(sennit_window_register(second, static_cast<char*>(memory) + 5000, 8, &windows[1]));
    EXPECT_ERROR(sennit_mem_free(memory), INVALID_USAGE, "window");
    expect_sum_in(memory, first, 2);
    EXPECT_OK(sennit_window_deregister(first, windows[0]));
    EXPECT_ERROR(sennit_mem_free(memory), INVALID_USAGE, "window");
    EXPECT_OK(sennit_comm_destroy(second.release()));
    EXPECT_OK(sennit_mem_free(memory));
  });
}

TEST(Window, MayBeEmptyOrPlainOrUnalignedOrSmallerThanTheBufferOnAnyRank) {
  run_ranks(4, [](Rank& rank) {
    Comm comm = rank.join(config_with("auto", "direct"));
    void* memory = nullptr;
    ASSERT_OK(sennit_mem_alloc(&memory, 2 * kBytes));
    Ints plain = ints(kCount, 0);
    void* const inside = static_cast<char*>(memory) + 4100;
    void* const buffer = rank.index == 1 ? plain.data() : inside;
    const size_t bytes[] = {0, kBytes, kBytes, kBytes / 2};
    sennit_window window = nullptr;
    ASSERT_OK(sennit_window_register(comm, rank.index == 0 ? nullptr : buffer, bytes[rank.index], &window));
    expect_sum_in(buffer, comm, 4);
    EXPECT_OK(sennit_window_deregister(comm, window));
    EXPECT_OK(sennit_mem_free(memory));
  });
}

TEST(Window, PeersNeverReadOneThatWasReplacedAndKeepNoneMapped) {
  run_processes(3, [](Rank& rank) {
    const Comm comm = rank.join(config_with("auto", "direct"));
    const Window lasting(comm, kBytes);
    Resources early = {};
    for (int round = 1; round <= 40; ++round) {
      const Window window(comm, kBytes);
      expect_sum_in(window.as<void>(), comm, 3, round);
      expect_sum_in(lasting.as<void>(), comm, 3, -round);
      if (round == 5) early = count_resources();
    }
    // A peer's last window may stay until this rank hears of its end.
    EXPECT_LE(count_resources().shared_mappings, early.shared_mappings + rank.size);
    EXPECT_LE(count_resources().descriptors, early.descriptors + rank.size);
  });
}

TEST(Window, IsDeregisteredByOneRankAloneEvenWithCallsQueued) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join(config_with("auto", "direct"));
    const HostStream stream;
    void* memory = nullptr;
    sennit_window window = nullptr;
    ASSERT_OK(sennit_mem_alloc(&memory, kBytes));
    ASSERT_OK(sennit_window_register(comm, memory, kBytes, &window));
    auto* data = static_cast<int32_t*>(memory);
    std::ranges::copy(ints(kCount, 3), data);
    if (rank.index == 1) rank.await(1);
    EXPECT_OK(sennit_all_reduce(data, data, kCount, SENNIT_INT32, SENNIT_SUM, comm, stream));
    if (rank.index == 0) {
      linger();
      EXPECT_OK(sennit_window_deregister(comm, std::exchange(window, nullptr)));
      rank.post();
    }
    EXPECT_OK(sennit_host_stream_synchronize(stream));
    EXPECT_TRUE(all_are(Ints(data, data + kCount), 6));
    expect_sum_in(memory, comm, 2);
    EXPECT_OK(sennit_window_deregister(comm, window));
    EXPECT_OK(sennit_mem_free(memory));
  });
}

TEST(Window, BadArgumentsAreRefusedAndTakeNoTurn) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join(), other = rank.join();
    Ints data = ints(4, 0);
    sennit_window window = nullptr;
    if (rank.index == 0) {
      EXPECT_ERROR(sennit_window_register(comm, nullptr, 16, &window), INVALID_ARGUMENT, "NULL");
      EXPECT_ERROR(sennit_window_register(comm, data.data(), 16, nullptr), INVALID_ARGUMENT, "NULL");
      EXPECT_ERROR(sennit_window_register(comm, data.data(), SIZE_MAX, &window), INVALID_ARGUMENT);
    }
    ASSERT_OK(sennit_window_register(comm, data.data(), 16, &window));
    EXPECT_ERROR(sennit_window_deregister(other, window), INVALID_ARGUMENT, "window");
    EXPECT_OK(sennit_window_deregister(comm, window));
    EXPECT_TRUE(works(comm));
  });
}

}  // namespace
}  // namespace sennit::test
