// Each collective is served, and right, from one byte to 64 MiB.
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

using Bytes = std::vector<uint8_t>;
constexpr int kLargest = 64 << 20;

// Every power of two, and below 1 MiB its neighbours too.
std::vector<int> sizes() {
  std::vector<int> all = {0};
  for (int size = 1; size <= kLargest; size *= 2) {
    all.push_back(size);
    if (size >= 4 && size < 1 << 20) all.insert(all.end(), {size - 1, size + 1});
  }
  return all;
}

// Rank r's input is one long pattern, read from index r on.
class Sizes : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const size_t length = kLargest + 2 * size_of();
    sequence = Bytes(length + size_of());
    for (size_t i = 0; i < sequence.size(); ++i) sequence[i] = pattern(0, i);
    sums = Bytes(length);
    for (int rank = 0; rank < size_of(); ++rank) {
      const uint8_t* input = input_of(rank);
      uint8_t* sum = sums.data();
      for (size_t i = 0; i < length; ++i) sum[i] += input[i];
    }
    output = Bytes(length + 1);
  }

  static const uint8_t* input_of(int rank) { return sequence.data() + rank; }
  static bool holds(const uint8_t* expected, size_t bytes, size_t at = 0) {
    return std::equal(expected, expected + bytes, output.data() + at);
  }

  // `call` makes one call with blocks of the given size, checks it, and returns how many bytes it may have written.
  template <class Call>
  static void for_every_size(int blocks, Call call) {
    for (const int size : sizes()) {
      SCOPED_TRACE(size);
      std::fill_n(output.begin(), size + blocks + 1, kUntouched);
      const Calls calls;
      EXPECT_EQ(output[call((size + blocks - 1) / blocks)], kUntouched);
      EXPECT_TRUE(calls.were(1, 0));
    }
  }

  static constexpr uint8_t kUntouched = 0xa5;
  static inline Bytes sequence, sums, output;
  const int rank = rank_in();
  const int ranks = size_of();
};

TEST_F(Sizes, AllreduceServesThemAll) {
  for_every_size(1, [&](int bytes) {
    MPI_Allreduce(input_of(rank), output.data(), bytes, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(holds(sums.data(), bytes));
    return bytes;
  });
}

TEST_F(Sizes, ReduceServesThemAll) {
  for_every_size(1, [&](int bytes) {
    const int root = bytes % ranks;
    MPI_Reduce(input_of(rank), output.data(), bytes, MPI_UINT8_T, MPI_SUM, root, MPI_COMM_WORLD);
    EXPECT_TRUE(rank != root || holds(sums.data(), bytes));
    return rank == root ? bytes : 0;
  });
}

TEST_F(Sizes, ReduceScatterBlockServesThemAll) {
  for_every_size(ranks, [&](int block) {
    MPI_Reduce_scatter_block(input_of(rank), output.data(), block, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(holds(sums.data() + rank * block, block));
    return block;
  });
}

TEST_F(Sizes, BcastServesThemAll) {
  for_every_size(1, [&](int bytes) {
    const int root = bytes % ranks;
    if (rank == root) std::copy_n(input_of(root), bytes, output.begin());
    MPI_Bcast(output.data(), bytes, MPI_BYTE, root, MPI_COMM_WORLD);
    EXPECT_TRUE(holds(input_of(root), bytes));
    return bytes;
  });
}

TEST_F(Sizes, AllgatherServesThemAll) {
  for_every_size(ranks, [&](int block) {
    MPI_Allgather(input_of(rank), block, MPI_BYTE, output.data(), block, MPI_BYTE, MPI_COMM_WORLD);
    for (int from = 0; from < ranks; ++from) EXPECT_TRUE(holds(input_of(from), block, from * block));
    return block * ranks;
  });
}

// One element of more bytes than an int counts: rows with a gap after each on rank 0, plain rows on the other.
TEST(Huge, OneGappedElementIsPackedAndUnpacked) {
  constexpr int kRows = 2049;
  constexpr int kRow = 1 << 20;
  const size_t stride = rank_in() == 0 ? kRow + 1 : kRow;
  MPI_Datatype rows;
  MPI_Type_vector(kRows, kRow, static_cast<int>(stride), MPI_BYTE, &rows);
  MPI_Type_commit(&rows);
  Bytes sequence(kRow + kRows + size_of());
  for (size_t i = 0; i < sequence.size(); ++i) sequence[i] = pattern(0, i);
  Bytes data(kRows * stride);

  for (const int root : {0, 1}) {
    for (int row = 0; rank_in() == root && row < kRows; ++row) {
      std::copy_n(&sequence[row + root], kRow, &data[row * stride]);
    }
    const Calls calls;
    MPI_Bcast(data.data(), 1, rows, root, MPI_COMM_WORLD);
    EXPECT_TRUE(calls.were(1, 0));
    for (int row = 0; row < kRows; ++row) {
      EXPECT_TRUE(std::equal(&sequence[row + root], &sequence[row + root + kRow], &data[row * stride])) << row;
      EXPECT_TRUE(stride == kRow || data[row * stride + kRow] == 0) << row;
    }
  }
  MPI_Type_free(&rows);
}

}  // namespace
}  // namespace sennit::test
