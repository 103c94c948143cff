// Types, operations and buffer arrangements of the three reductions, against plain arithmetic.
#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

using Bytes = std::vector<uint8_t>;
using Types = std::initializer_list<MPI_Datatype>;
using Ops = std::initializer_list<MPI_Op>;
constexpr int kBlock = 5;

int extent_of(MPI_Datatype type) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  return static_cast<int>(extent);
}

// Any bits do for integers, and tell signed from unsigned. Floats are small and whole, so that no order rounds.
template <class T>
T value(int rank, size_t index) {
  if constexpr (std::is_integral_v<T>) return static_cast<T>((index * 5 + rank + 1) * 0x9e3779b97f4a7c15ULL);
  return static_cast<T>(pattern(rank, index) % 8 * 2 - 7);
}

// Plain arithmetic, because Open MPI 4.1 gets the sign of some integer types wrong.
template <class T>
T combine(MPI_Op op, T a, T b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if constexpr (std::is_integral_v<T>) {
    if (op == MPI_BAND) return a & b;
    if (op == MPI_BOR) return a | b;
    if (op == MPI_BXOR) return a ^ b;
  }
  if (op == MPI_SUM) return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
  if (op == MPI_PROD) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
  return op == MPI_MIN ? std::min(a, b) : std::max(a, b);
}

// Fills `data` with the reduction of the inputs of ranks `first` to `last`.
using Fold = void (*)(Bytes& data, MPI_Op op, int first, int last);
template <class T>
void fold(Bytes& data, MPI_Op op, int first, int last) {
  for (size_t i = 0; i < data.size() / sizeof(T); ++i) {
    T result = value<T>(first, i);
    for (int rank = first + 1; rank <= last; ++rank) result = combine(op, result, value<T>(rank, i));
    std::memcpy(&data[i * sizeof(T)], &result, sizeof(T));
  }
}

// Runs the three reductions, in place and not, with this rank's buffers `offset` bytes past an aligned address.
void check_reductions(MPI_Datatype type, MPI_Op op, Fold reference, int offset = 0) {
  const int rank = rank_in();
  const int count = kBlock * size_of();
  const int bytes = count * extent_of(type);
  const int block = bytes / size_of();
  Bytes mine(bytes);
  Bytes expected(bytes);
  reference(mine, op, rank, rank);
  reference(expected, op, 0, size_of() - 1);

  for (const bool in_place : {false, true}) {
    SCOPED_TRACE(in_place ? "in place" : "out of place");
    Bytes input_memory(offset + bytes);
    Bytes output_memory(offset + bytes);
    uint8_t* input = &input_memory[offset];
    uint8_t* output = &output_memory[offset];
    std::ranges::copy(mine, input);
    const auto prepare = [&](bool here) -> const void* {
      std::memset(output, 0, bytes);
      if (here) std::ranges::copy(mine, output);
      return here ? MPI_IN_PLACE : input;
    };

    MPI_Allreduce(prepare(in_place), output, count, type, op, MPI_COMM_WORLD);
    EXPECT_EQ(Bytes(output, output + bytes), expected);
    MPI_Reduce_scatter_block(prepare(in_place), output, kBlock, type, op, MPI_COMM_WORLD);
    EXPECT_EQ(Bytes(output, output + block), Bytes(&expected[rank * block], &expected[rank * block] + block));
    const bool is_root = rank == size_of() - 1;
    MPI_Reduce(prepare(in_place && is_root), is_root ? output : nullptr, count, type, op, size_of() - 1,
               MPI_COMM_WORLD);
    EXPECT_TRUE(!is_root || Bytes(output, output + bytes) == expected);
    EXPECT_EQ(Bytes(input, input + bytes), mine);
  }
}

void expect_served(Types types, Ops ops, Fold reference) {
  for (MPI_Datatype type : types) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    MPI_Type_get_name(type, name, &length);
    for (const MPI_Op& op : ops) {
      SCOPED_TRACE(testing::Message() << name << ", operation " << &op - ops.begin());
      const Calls calls;
      check_reductions(type, op, reference);
      EXPECT_TRUE(calls.were(6, 0));
    }
  }
}

TEST(Reductions, IntegersAndBytesAreServed) {
  const Ops ops = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR};
  expect_served({MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1}, ops, fold<int8_t>);
  expect_served({MPI_SHORT, MPI_INT16_T, MPI_INTEGER2}, ops, fold<int16_t>);
  expect_served({MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4}, ops, fold<int32_t>);
  expect_served({MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT}, ops,
                fold<int64_t>);
  expect_served({MPI_UNSIGNED_CHAR, MPI_UINT8_T}, ops, fold<uint8_t>);
  expect_served({MPI_UNSIGNED_SHORT, MPI_UINT16_T}, ops, fold<uint16_t>);
  expect_served({MPI_UNSIGNED, MPI_UINT32_T}, ops, fold<uint32_t>);
  expect_served({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}, ops, fold<uint64_t>);
  expect_served({MPI_BYTE}, {MPI_BAND, MPI_BOR, MPI_BXOR}, fold<uint8_t>);
}

TEST(Reductions, FloatsAndComplexSumsAreServed) {
  const Ops ops = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  expect_served({MPI_FLOAT, MPI_REAL, MPI_REAL4}, ops, fold<float>);
  expect_served({MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}, ops, fold<double>);
  expect_served({MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8}, {MPI_SUM}, fold<float>);
  expect_served({MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}, {MPI_SUM},
                fold<double>);
}

// One element from each rank, through each of the three calls.
template <class T>
void expect_passed(MPI_Datatype type, MPI_Op op, T mine, T expected) {
  const Calls calls;
  const std::vector<T> input(size_of(), mine);
  T output[3] = {};
  MPI_Allreduce(input.data(), &output[0], 1, type, op, MPI_COMM_WORLD);
  MPI_Reduce_scatter_block(input.data(), &output[1], 1, type, op, MPI_COMM_WORLD);
  MPI_Reduce(input.data(), &output[2], 1, type, op, 0, MPI_COMM_WORLD);
  EXPECT_TRUE(output[0] == expected && output[1] == expected && (rank_in() != 0 || output[2] == expected));
  EXPECT_TRUE(calls.were(0, 3));
}

TEST(Reductions, TheRestGoToMpi) {
  const int rank = rank_in();
  const int last = size_of() - 1;
  expect_passed(MPI_INT, MPI_LOR, rank == last ? 1 : 0, 1);
  expect_passed(MPI_2INT, MPI_MAXLOC, std::array{rank * 10, rank}, std::array{last * 10, last});
  expect_passed(MPI_LONG_DOUBLE, MPI_SUM, 1.5L, 1.5L * size_of());
  expect_passed<std::complex<double>>(MPI_C_DOUBLE_COMPLEX, MPI_PROD, {rank == 0 ? 0.0 : 2.0, rank == 0 ? 1.0 : 0.0},
                                      {0.0, static_cast<double>(1 << last)});
  MPI_Op sum_plus_one;
  const auto apply = [](void* in, void* inout, int* count, MPI_Datatype*) {
    for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i] + 1;
  };
  MPI_Op_create(apply, 1, &sum_plus_one);
  expect_passed(MPI_INT, sum_plus_one, 0, last);
  MPI_Op_free(&sum_plus_one);
}

TEST(Reductions, AMisalignedBufferOnOneRankIsServed) {
  const Calls calls;
  check_reductions(MPI_DOUBLE, MPI_SUM, fold<double>, rank_in() == size_of() - 1 ? 3 : 0);
  EXPECT_TRUE(calls.were(6, 0));
}

TEST(Reductions, AliasesThatOpenMpiAcceptsAreServedOnOneRankAlone) {
  const Calls calls;
  const int ranks = size_of();
  std::vector<int> data(2 * ranks, 1);
  std::vector<int> apart(2);
  int* output = rank_in() == ranks - 1 ? data.data() : apart.data();
  MPI_Reduce_scatter_block(data.data(), output, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(std::vector(output, output + 2), std::vector(2, ranks));
  data[0] = 3;
  MPI_Allreduce(data.data(), output, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(output[0], 3 * ranks);
  EXPECT_TRUE(calls.were(2, 0));
}

TEST(Reductions, EmptyCallsNeedNoBuffers) {
  const Calls calls;
  EXPECT_EQ(MPI_Allreduce(nullptr, nullptr, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD), MPI_SUCCESS);
  EXPECT_EQ(MPI_Reduce(nullptr, nullptr, 0, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD), MPI_SUCCESS);
  EXPECT_EQ(MPI_Reduce_scatter_block(MPI_IN_PLACE, nullptr, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD), MPI_SUCCESS);
  EXPECT_TRUE(calls.were(3, 0));
}

}  // namespace
}  // namespace sennit::test
