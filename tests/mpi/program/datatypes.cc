// Bcast and Allgather when ranks describe one signature with different types. The reference is plain messages into a
// copy of the same memory, gaps included.
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

using Bytes = std::vector<uint8_t>;

struct Shape {
  int count;
  MPI_Datatype type;
};

// Types reach to both sides of a buffer's address.
struct Memory {
  explicit Memory(int salt) : bytes(4096) {
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = pattern(rank_in() + salt, i);
  }
  uint8_t* middle() { return &bytes[bytes.size() / 2]; }
  Bytes bytes;
};

class Datatypes : public testing::Test {
 protected:
  ~Datatypes() override {
    for (MPI_Datatype& type : made_) MPI_Type_free(&type);
  }

  template <class Constructor, class... Arguments>
  MPI_Datatype make(Constructor construct, Arguments... arguments) {
    MPI_Datatype type;
    construct(arguments..., &type);
    MPI_Type_commit(&type);
    return made_.emplace_back(type);
  }

  // Ways to lay out four ints. Several have no gaps, yet are out of order.
  std::vector<Shape> four_ints() {
    const int twos[] = {2, 2};
    const int in_order[] = {3, 5};
    const int swapped[] = {2, 0};
    const MPI_Aint bytes_in_order[] = {-8, 0};
    const MPI_Aint bytes_swapped[] = {8, 0};
    MPI_Datatype backwards = make(MPI_Type_vector, 2, 1, -1, MPI_INT);
    const MPI_Datatype plain_members[] = {MPI_INT, MPI_INT};
    const MPI_Datatype mixed_members[] = {MPI_INT, backwards};
    const int two_and_one[] = {2, 1};
    const MPI_Aint abutting[] = {0, 12};
    const int whole[] = {3, 3};
    const int corner[] = {1, 1};
    return {
      {4, MPI_INT}, {2, MPI_2INT}, {1, make(MPI_Type_contiguous, 4, MPI_INT)}, {4, make(MPI_Type_dup, MPI_INT)},
          {1, make(MPI_Type_vector, 2, 2, 2, MPI_INT)}, {1, make(MPI_Type_vector, 2, 2, 3, MPI_INT)},
          {1, make(MPI_Type_create_hvector, 2, 2, 8, MPI_INT)}, {1, make(MPI_Type_create_hvector, 2, 2, -8, MPI_INT)},
          {2, backwards}, {2, make(MPI_Type_dup, backwards)}, {1, make(MPI_Type_contiguous, 2, backwards)},
          {1, make(MPI_Type_indexed, 2, twos, in_order, MPI_INT)},
          {1, make(MPI_Type_indexed, 2, twos, swapped, MPI_INT)},
          {1, make(MPI_Type_create_hindexed, 2, twos, bytes_in_order, MPI_INT)},
          {1, make(MPI_Type_create_hindexed, 2, twos, bytes_swapped, MPI_INT)},
          {1, make(MPI_Type_create_indexed_block, 2, 2, in_order, MPI_INT)},
          {1, make(MPI_Type_create_indexed_block, 2, 2, swapped, MPI_INT)},
          {1, make(MPI_Type_create_hindexed_block, 2, 2, bytes_in_order, MPI_INT)},
          {1, make(MPI_Type_create_hindexed_block, 2, 2, bytes_swapped, MPI_INT)},
          {1, make(MPI_Type_create_struct, 2, twos, bytes_in_order, plain_members)},
          {1, make(MPI_Type_create_struct, 2, twos, bytes_swapped, plain_members)},
          {1, make(MPI_Type_create_struct, 2, two_and_one, abutting, mixed_members)},
          {4, make(MPI_Type_create_resized, MPI_INT, 0, 12)}, {4, make(MPI_Type_create_resized, MPI_INT, 0, -4)},
          {1, make(MPI_Type_create_resized, make(MPI_Type_contiguous, 4, MPI_INT), -4, 24)},
          {1, make(MPI_Type_create_subarray, 2, whole, twos, corner, MPI_ORDER_C, MPI_INT)},
#if MPI_VERSION >= 4
          {1, make(MPI_Type_contiguous_c, 4, MPI_INT)},
          {1, make(MPI_Type_contiguous, 2, make(MPI_Type_vector_c, 2, 1, -1, MPI_INT))},
#endif
    };
  }

  static void check_bcast(Shape shape, int root) {
    Memory actual(0);
    Memory expected(0);
    const Calls calls;
    MPI_Bcast(actual.middle(), shape.count, shape.type, root, MPI_COMM_WORLD);
    EXPECT_TRUE(calls.were(1, 0));
    for (int to = 0; rank_in() == root && to < size_of(); ++to) {
      if (to != root) MPI_Send(expected.middle(), shape.count, shape.type, to, 0, MPI_COMM_WORLD);
    }
    if (rank_in() != root) {
      MPI_Recv(expected.middle(), shape.count, shape.type, root, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    EXPECT_TRUE(actual.bytes == expected.bytes);
  }

  static void check_allgather(Shape send, Shape receive, bool in_place) {
    Memory input(7);
    Memory actual(0);
    Memory expected(0);
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(receive.type, &lower_bound, &extent);
    const auto block = [&](Memory& memory, int rank) { return memory.middle() + extent * receive.count * rank; };
    const Shape sent = in_place ? receive : send;
    for (int step = 0; step < size_of(); ++step) {
      const int from = (rank_in() + size_of() - step) % size_of();
      MPI_Sendrecv(in_place ? block(actual, rank_in()) : input.middle(), sent.count, sent.type,
                   (rank_in() + step) % size_of(), 0, block(expected, from), receive.count, receive.type, from, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    const Calls calls;
    MPI_Allgather(in_place ? MPI_IN_PLACE : input.middle(), in_place ? -1 : send.count,
                  in_place ? MPI_DATATYPE_NULL : send.type, actual.middle(), receive.count, receive.type,
                  MPI_COMM_WORLD);
    EXPECT_TRUE(calls.were(1, 0));
    EXPECT_TRUE(actual.bytes == expected.bytes);
  }

  // Even ranks use one shape and odd ranks another, in every pairing.
  static void check_pairs(const std::vector<Shape>& shapes) {
    for (size_t a = 0; a < shapes.size(); ++a) {
      for (size_t b = 0; b < shapes.size(); ++b) {
        SCOPED_TRACE(testing::Message() << "shapes " << a << " and " << b);
        const bool even = rank_in() % 2 == 0;
        check_bcast(shapes[even ? a : b], static_cast<int>(a + b) % size_of());
        check_allgather(shapes[a], shapes[even ? b : a], false);
        check_allgather({}, shapes[even ? a : b], true);
      }
    }
  }

 private:
  std::vector<MPI_Datatype> made_;
};

TEST_F(Datatypes, RanksMayUseAnyTypesOfOneSignature) { check_pairs(four_ints()); }

TEST_F(Datatypes, PredefinedPairsWithGapsMeetTheirPackedForms) {
  const int ones[] = {1, 1};
  for (MPI_Datatype first : {MPI_SHORT, MPI_DOUBLE}) {
    const MPI_Aint bytes = first == MPI_SHORT ? 2 : 8;
    const MPI_Aint offsets[] = {0, bytes};
    const MPI_Datatype members[] = {first, MPI_INT};
    MPI_Datatype tight =
        make(MPI_Type_create_resized, make(MPI_Type_create_struct, 2, ones, offsets, members), 0, bytes + 4);
    for (const int count : {1, 3}) {
      check_pairs({{count, first == MPI_SHORT ? MPI_SHORT_INT : MPI_DOUBLE_INT}, {count, tight}});
    }
  }
}

TEST_F(Datatypes, NoElementsMeetEmptyElements) {
  check_pairs({{0, MPI_INT}, {0, make(MPI_Type_vector, 2, 1, 3, MPI_INT)}, {3, make(MPI_Type_contiguous, 0, MPI_INT)}});
}

TEST_F(Datatypes, AbsoluteAddressesWorkFromMpiBottom) {
  for (const int second : {1, 2}) {  // next to the first int, and apart from it
    int data[3] = {rank_in() + 10, rank_in() + 20, rank_in() + 30};
    MPI_Aint addresses[2];
    MPI_Get_address(&data[0], &addresses[0]);
    MPI_Get_address(&data[second], &addresses[1]);
    MPI_Datatype absolute = make(MPI_Type_create_hindexed_block, 2, 1, addresses, MPI_INT);
    const Calls calls;
    std::vector<int> gathered(2 * size_of());
    MPI_Allgather(MPI_BOTTOM, 1, absolute, gathered.data(), 2, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < size_of(); ++rank) {
      EXPECT_EQ(gathered[2 * rank], rank + 10);
      EXPECT_EQ(gathered[2 * rank + 1], rank + 10 + 10 * second);
    }
    MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD);
    EXPECT_EQ(data[0], 10);
    EXPECT_EQ(data[second], 10 + 10 * second);
    EXPECT_EQ(data[3 - second], rank_in() + 40 - 10 * second);
    EXPECT_TRUE(calls.were(2, 0));
  }
}

TEST_F(Datatypes, AllgatherMaySendFromInsideItsResult) {
  std::vector<int> data(size_of(), rank_in());
  MPI_Allgather(data.data(), 1, MPI_INT, data.data(), 1, MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < size_of(); ++rank) EXPECT_EQ(data[rank], rank);
}

}  // namespace
}  // namespace sennit::test
