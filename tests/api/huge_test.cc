// Counts and offsets that do not fit in 32 bits. Needs 9 GiB of memory.
#include <sys/mman.h>

#include <cstdint>

#include "support/launch.h"

namespace sennit::test {
namespace {

constexpr size_t kBytes = (size_t{1} << 32) + 40'000;
constexpr size_t kWords = kBytes / sizeof(uint64_t);

// Differs between offsets 2^32 apart. Its bytes are below 64, so that adding multiples of words adds their bytes.
uint64_t word_at(size_t index) { return ((index * 0x9e3779b97f4a7c15) ^ index) & 0x3f3f3f3f3f3f3f3f; }

size_t count_wrong(const uint64_t* words, uint64_t multiple) {
  size_t wrong = 0;
  for (size_t i = 0; i < kWords; ++i) wrong += words[i] != multiple * word_at(i);
  return wrong;
}

TEST(SlowCollectives, MoveMoreThanFourGibibytes) {
  run_processes(2, [](Rank& rank) {
    const Comm comm = rank.join();
    void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    madvise(memory, kBytes, MADV_HUGEPAGE);
    auto* words = static_cast<uint64_t*>(memory);
    const auto fill = [&](uint64_t multiple) {
      for (size_t i = 0; i < kWords; ++i) words[i] = multiple * word_at(i);
    };

    fill(rank.index + 1);
    ASSERT_OK(sennit_all_reduce(words, words, kBytes, SENNIT_UINT8, SENNIT_SUM, comm, SENNIT_BLOCKING));
    EXPECT_EQ(count_wrong(words, 3), 0);

    if (rank.index == 1) fill(1);
    ASSERT_OK(sennit_broadcast(words, words, kBytes, SENNIT_UINT8, 1, comm, SENNIT_BLOCKING));
    EXPECT_EQ(count_wrong(words, 1), 0);
    munmap(memory, kBytes);
  });
}

}  // namespace
}  // namespace sennit::test
