// Every collective, in place and not, with types, block orders and memory that differ by rank. The reference is index
// arithmetic on whole arrays, so a write outside a block shows too.
#include <dlfcn.h>

#include <numeric>

#include "ints.h"
#include "world.h"

namespace sennit::test {
namespace {

enum class Call {
  kBcast,
  kIbcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kIallgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kEnd
};
enum class Order { kPacked, kWithGaps, kBackwards };

// An element is two ints, `apart` from each other, and the next lies `extent` further.
struct Pair {
  int apart;
  int extent;
};
constexpr Pair kPairs[] = {{1, 2}, {2, 5}, {-1, 2}};
constexpr int kLength = 512, kMiddle = kLength / 2;

std::vector<int> numbered(int rank, int salt) {
  std::vector<int> values(kLength);
  std::iota(values.begin(), values.end(), (rank * 2 + salt) * 1000);
  return values;
}

// One rank's input or output. Any rank can work out another's.
struct Side {
  Side(Pair of, Order order, std::vector<int> lengths) : pair(of), counts(std::move(lengths)) {
    int at = 0;
    for (const int count : counts) {
      displacements.push_back(order == Order::kBackwards ? -at - count : at);
      at += count + (order == Order::kPacked ? 0 : 1);
    }
    MPI_Datatype two;
    MPI_Type_vector(2, 1, pair.apart, MPI_INT, &two);
    MPI_Type_create_resized(two, 0, pair.extent * static_cast<MPI_Aint>(sizeof(int)), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&two);
  }
  ~Side() { MPI_Type_free(&type); }

  int index(int block, int i) const {
    return kMiddle + (displacements[block] + i / 2) * pair.extent + i % 2 * pair.apart;
  }

  Pair pair;
  std::vector<int> counts, displacements;
  MPI_Datatype type;
};

struct Copy {
  Call call;
  bool in_place;
  int variant;
  int root = variant % size_of();

  template <class... Calls>
  bool is(Calls... calls) const {
    return ((call == calls) || ...);
  }
  bool broadcasts() const { return is(Call::kBcast, Call::kIbcast); }
  bool gathers() const { return is(Call::kGather, Call::kGatherv); }
  bool scatters() const { return is(Call::kScatter, Call::kScatterv); }
  bool exchanges() const { return is(Call::kAlltoall, Call::kAlltoallv); }
  bool uneven() const { return is(Call::kGatherv, Call::kScatterv, Call::kAllgatherv, Call::kAlltoallv); }
  bool sends_many() const { return scatters() || exchanges(); }
  bool receives_many() const { return !scatters() && !broadcasts(); }
  bool sends_from_output(int rank) const {
    return broadcasts() || (in_place && !scatters() && (!gathers() || rank == root));
  }

  int count(int from, int to) const {
    if (!uneven()) return 3;
    return (variant + (scatters() ? to : !exchanges() ? from : in_place ? from + to : from + 2 * to)) % 4;
  }

  Side side(int rank, bool output) const {
    const bool many = output ? receives_many() : sends_many();
    std::vector<int> counts(many ? size_of() : 1);
    for (int peer = 0; peer < static_cast<int>(counts.size()); ++peer) {
      counts[peer] = output ? count(peer, rank) : count(rank, peer);
    }
    const auto order = static_cast<Order>(many && uneven() ? (variant / 3 + rank) % 3 : 0);
    return {kPairs[(variant + rank * (variant / 9) + (output ? variant / 18 : 0)) % 3], order, counts};
  }

  std::vector<int> expected(int rank) const {
    std::vector<int> values = numbered(rank, 1);
    const Side target = side(rank, true);
    for (int from = 0; from < size_of(); ++from) {
      if ((gathers() && rank != root) || (!receives_many() && from != root)) continue;
      if (scatters() && in_place && rank == root) continue;
      const bool reuses = sends_from_output(from);
      const Side source = side(from, reuses);
      const std::vector<int> data = numbered(from, reuses ? 1 : 0);
      const int block = sends_many() ? rank : reuses && receives_many() ? from : 0;
      for (int i = 0; i < 2 * count(from, rank); ++i) {
        values[target.index(receives_many() ? from : 0, i)] = data[source.index(block, i)];
      }
    }
    return values;
  }

  int run(const void* in, void* out) const {
    const int rank = rank_in();
    const Side s = side(rank, false), r = side(rank, true);
    const int n = s.counts[0], m = r.counts[0];
    const int *sc = s.counts.data(), *sd = s.displacements.data(), *rc = r.counts.data(), *rd = r.displacements.data();
    if (sends_from_output(rank)) in = MPI_IN_PLACE;
    if (scatters() && in_place && rank == root) out = MPI_IN_PLACE;
    MPI_Comm world = MPI_COMM_WORLD;
    switch (call) {
      case Call::kBcast:
        return MPI_Bcast(out, m, r.type, root, world);
      case Call::kIbcast:
        return MPI_Ibcast(out, m, r.type, root, world, &request);
      case Call::kGather:
        return MPI_Gather(in, n, s.type, out, m, r.type, root, world);
      case Call::kGatherv:
        return MPI_Gatherv(in, n, s.type, out, rc, rd, r.type, root, world);
      case Call::kScatter:
        return MPI_Scatter(in, n, s.type, out, m, r.type, root, world);
      case Call::kScatterv:
        return MPI_Scatterv(in, sc, sd, s.type, out, m, r.type, root, world);
      case Call::kAllgather:
        return MPI_Allgather(in, n, s.type, out, m, r.type, world);
      case Call::kIallgather:
        return MPI_Iallgather(in, n, s.type, out, m, r.type, world, &request);
      case Call::kAllgatherv:
        return MPI_Allgatherv(in, n, s.type, out, rc, rd, r.type, world);
      case Call::kAlltoall:
        return MPI_Alltoall(in, n, s.type, out, m, r.type, world);
      default:
        return MPI_Alltoallv(in, sc, sd, s.type, out, rc, rd, r.type, world);
    }
  }

  static inline MPI_Request request = MPI_REQUEST_NULL;
};

void sweep_copies(Where input_place, Where output_place) {
  for (int call = 0; call < static_cast<int>(Call::kEnd); ++call) {
    for (int variant = 0; variant < 2 * 27; ++variant) {
      SCOPED_TRACE(testing::Message() << "call " << call << ", variant " << variant);
      const Copy copy = {static_cast<Call>(call), variant % 2 == 1, variant / 2};
      Ints input(numbered(rank_in(), 0), input_place), output(numbered(rank_in(), 1), output_place);
      const Calls calls;
      EXPECT_EQ(copy.run(input.data() + kMiddle, output.data() + kMiddle), MPI_SUCCESS);
      MPI_Wait(&Copy::request, MPI_STATUS_IGNORE);  // its types have been freed
      EXPECT_TRUE(calls.were(1, 0));
      EXPECT_EQ(output.read(), copy.expected(rank_in()));
      EXPECT_EQ(input.read(), numbered(rank_in(), 0));
    }
  }
}

// `op` must add.
void sweep_reductions(Where input_place, Where output_place, MPI_Op op = MPI_SUM) {
  const int rank = rank_in(), ranks = size_of();
  std::vector<int> counts(ranks);
  for (int i = 0; i < ranks; ++i) counts[i] = (i + 2) % 3 * 5;
  const int before = std::accumulate(counts.begin(), counts.begin() + rank, 0);
  const bool served = op == MPI_SUM;
  for (int variant = 0; variant < (served ? 12 : 8); ++variant) {
    SCOPED_TRACE(variant);
    const int call = variant / 2;
    const bool in_place = variant % 2 == 1 && (call != 1 || rank == 0);
    Ints input(numbered(rank, 0), input_place), output(numbered(rank, in_place ? 0 : 1), output_place);
    const void* in = in_place ? MPI_IN_PLACE : input.data();
    MPI_Request request = MPI_REQUEST_NULL;
    const Calls calls;
    if (call == 0) MPI_Allreduce(in, output.data(), 7, MPI_INT, op, MPI_COMM_WORLD);
    if (call == 1) MPI_Reduce(in, output.data(), 7, MPI_INT, op, 0, MPI_COMM_WORLD);
    if (call == 2) MPI_Reduce_scatter_block(in, output.data(), 7, MPI_INT, op, MPI_COMM_WORLD);
    if (call == 3) MPI_Reduce_scatter(in, output.data(), counts.data(), MPI_INT, op, MPI_COMM_WORLD);
    if (call == 4) MPI_Iallreduce(in, output.data(), 7, MPI_INT, op, MPI_COMM_WORLD, &request);
    if (call == 5) MPI_Ireduce_scatter_block(in, output.data(), 7, MPI_INT, op, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(calls.were(served ? 1 : 0, served ? 0 : 1));

    const int first = call == 3 ? before : call == 2 || call == 5 ? 7 * rank : 0;
    const int length = call == 3 ? counts[rank] : call == 1 && rank != 0 ? 0 : 7;
    std::vector<int> expected = numbered(rank, in_place ? 0 : 1), actual = output.read();
    for (int i = 0; i < length; ++i) expected[i] = ranks * (first + i) + 1000 * ranks * (ranks - 1);
    if (in_place) actual.resize(length), expected.resize(length);  // MPI leaves the rest undefined
    EXPECT_EQ(actual, expected);
  }
}

void sweep_scans(Where input_place, Where output_place) {
  const int rank = rank_in();
  for (int variant = 0; variant < 8; ++variant) {
    SCOPED_TRACE(variant);
    const bool in_place = variant % 2 == 1, inclusive = variant / 2 % 2 == 1, served = variant < 4;
    std::vector<int> mine(served ? 7 : 2049), expected(mine.size());
    std::iota(mine.begin(), mine.end(), 1000 * rank);
    Ints input(mine, input_place), output(mine, output_place);
    const Calls calls;
    (inclusive ? MPI_Scan : MPI_Exscan)(in_place ? MPI_IN_PLACE : input.data(), output.data(),
                                        static_cast<int>(mine.size()), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(calls.were(served ? 1 : 0, served ? 0 : 1));
    const int terms = rank + (inclusive ? 1 : 0);
    for (int i = 0; i < std::ssize(expected); ++i) expected[i] = terms * i + 500 * terms * (terms - 1);
    EXPECT_EQ(output.read(), terms == 0 ? mine : expected);
  }
}

// Only a predefined type takes the short cuts.
void exchange_plain_ints(Where input_place, Where output_place) {
  for (const bool in_place : {false, true}) {
    Ints input(numbered(rank_in(), 0), input_place), output(numbered(rank_in(), in_place ? 0 : 1), output_place);
    std::vector<int> expected = output.read();
    for (int i = 0; i < 3 * size_of(); ++i) expected[i] = numbered(i / 3, 0)[3 * rank_in() + i % 3];
    MPI_Alltoall(in_place ? MPI_IN_PLACE : input.data(), 3, MPI_INT, output.data(), 3, MPI_INT, MPI_COMM_WORLD);
    EXPECT_EQ(output.read(), expected);
  }
}

void sweep_all(Where input_place, Where output_place) {
  sweep_copies(input_place, output_place);
  sweep_reductions(input_place, output_place);
  sweep_scans(input_place, output_place);
  exchange_plain_ints(input_place, output_place);
}

TEST(Sweep, HostBuffersGiveTheRightResultsAndLoadNoCuda) {
  sweep_all(Where::kHost, Where::kHost);
#ifdef OPEN_MPI  // MPICH's UCX may load the driver itself
  EXPECT_EQ(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), nullptr);
#endif
}

TEST(Gpu, BuffersMayBeAnywhereOnEachRank) {
  expect_right_sum(MPI_COMM_WORLD);
  const Where mixed = rank_in() % 2 == 0 ? Where::kGpuPool : Where::kHost;
  const Where opposite = rank_in() % 2 == 0 ? Where::kHost : Where::kGpu;
  for (const auto& [input, output] : {std::pair{Where::kGpu, Where::kGpu}, {mixed, mixed}, {mixed, opposite}}) {
    sweep_all(input, output);
  }
  EXPECT_FALSE(has_cuda_context());
}

TEST(Gpu, MpiReducesThemWithAUsersOperation) {
  MPI_Op add;
  const auto apply = [](void* in, void* inout, int* count, MPI_Datatype*) {
    for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
  };
  MPI_Op_create(apply, 1, &add);
  sweep_reductions(Where::kGpu, rank_in() == 1 ? Where::kHost : Where::kGpu, add);
  MPI_Op_free(&add);
}

TEST(Gpu, AnOverrunIsAnErrorOnEveryRank) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  constexpr int kCount = 1 << 20;
  Ints data(std::vector<int>(rank_in() == 0 ? 1 : kCount), Where::kGpu);
  int error_class = 0;
  MPI_Error_class(MPI_Allreduce(MPI_IN_PLACE, data.data(), kCount, MPI_INT, MPI_SUM, comm), &error_class);
  EXPECT_EQ(error_class, rank_in() == 0 ? MPI_ERR_BUFFER : MPI_ERR_OTHER);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace sennit::test
