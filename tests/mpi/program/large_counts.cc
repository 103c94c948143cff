// MPI 4's large-count forms.
#include <algorithm>
#include <vector>

#include "world.h"

#if MPI_VERSION >= 4
namespace sennit::test {
namespace {

TEST(LargeCounts, EachFormIsServed) {
  const int rank = rank_in(), size = size_of(), total = size * (size + 1) / 2, own = rank + 1;
  std::vector<int> numbers(size);
  for (int i = 0; i < size; ++i) numbers[i] = i + 1;
  const std::vector<int> all_own(size, own);
  std::vector<int> out;
  MPI_Request request = MPI_REQUEST_NULL;
  const auto gives = [&](const std::vector<int>& expected, const auto& call) {
    out.assign(size, own);
    const Calls calls;
    call(out.data(), MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return calls.were(1, 0) && std::equal(expected.begin(), expected.end(), out.begin());
  };
  const auto on_root = [&](const std::vector<int>& expected) { return rank == 0 ? expected : std::vector<int>(); };
  const int* in = numbers.data();
  EXPECT_TRUE(gives({total}, [&](int* to, auto c) { MPI_Allreduce_c(&own, to, 1, MPI_INT, MPI_SUM, c); }));
  EXPECT_TRUE(gives({total}, [&](int* to, auto c) { MPI_Iallreduce_c(&own, to, 1, MPI_INT, MPI_SUM, c, &request); }));
  EXPECT_TRUE(gives(on_root({total}), [&](int* to, auto c) { MPI_Reduce_c(&own, to, 1, MPI_INT, MPI_SUM, 0, c); }));
  EXPECT_TRUE(
      gives({own * size}, [&](int* to, auto c) { MPI_Reduce_scatter_block_c(in, to, 1, MPI_INT, MPI_SUM, c); }));
  EXPECT_TRUE(gives({own * size},
                    [&](int* to, auto c) { MPI_Ireduce_scatter_block_c(in, to, 1, MPI_INT, MPI_SUM, c, &request); }));
  EXPECT_TRUE(gives({own * (own + 1) / 2}, [&](int* to, auto c) { MPI_Scan_c(&own, to, 1, MPI_INT, MPI_SUM, c); }));
  EXPECT_TRUE(
      gives({std::max(1, rank * own / 2)}, [&](int* to, auto c) { MPI_Exscan_c(&own, to, 1, MPI_INT, MPI_SUM, c); }));
  EXPECT_TRUE(gives({size}, [&](int* to, auto c) { MPI_Bcast_c(to, 1, MPI_INT, size - 1, c); }));
  EXPECT_TRUE(gives({size}, [&](int* to, auto c) { MPI_Ibcast_c(to, 1, MPI_INT, size - 1, c, &request); }));
  EXPECT_TRUE(gives(numbers, [&](int* to, auto c) { MPI_Allgather_c(&own, 1, MPI_INT, to, 1, MPI_INT, c); }));
  EXPECT_TRUE(
      gives(numbers, [&](int* to, auto c) { MPI_Iallgather_c(&own, 1, MPI_INT, to, 1, MPI_INT, c, &request); }));
  EXPECT_TRUE(gives(numbers, [&](int* to, auto c) { MPI_Alltoall_c(all_own.data(), 1, MPI_INT, to, 1, MPI_INT, c); }));
  EXPECT_TRUE(gives(on_root(numbers), [&](int* to, auto c) { MPI_Gather_c(&own, 1, MPI_INT, to, 1, MPI_INT, 0, c); }));
  EXPECT_TRUE(gives({1}, [&](int* to, auto c) { MPI_Scatter_c(all_own.data(), 1, MPI_INT, to, 1, MPI_INT, 0, c); }));
}

TEST(LargeCounts, OneRanksCountMayExceedAnIntWhileAnothersDoesNot) {
  constexpr size_t kBytes = (size_t{1} << 31) + 4096, kStep = 1 << 20;
  const std::unique_ptr<uint8_t[], decltype(&free)> data(static_cast<uint8_t*>(calloc(kBytes, 1)), free);
  MPI_Datatype page = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(4096, MPI_BYTE, &page);
  MPI_Type_commit(&page);
  const bool is_root = rank_in() == 0;
  for (size_t i = 4095; is_root && i < kBytes; i += kStep) data[i] = pattern(0, i);
  const Calls calls;
  MPI_Bcast_c(data.get(), is_root ? kBytes / 4096 : kBytes, is_root ? page : MPI_BYTE, 0, MPI_COMM_WORLD);
  EXPECT_TRUE(calls.were(1, 0));
  for (size_t i = 4095; i < kBytes; i += kStep) ASSERT_EQ(data[i], pattern(0, i));
  MPI_Type_free(&page);
}

}  // namespace
}  // namespace sennit::test
#endif
