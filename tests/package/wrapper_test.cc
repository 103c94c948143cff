// The C++ wrapper, with a thread for each of two ranks.
#include <gmock/gmock.h>
#include <sennit/sennit.hpp>

#include <array>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

struct Half {
  uint16_t bits;
};
template <>
inline constexpr sennit_datatype sennit::datatype_of<Half> = SENNIT_FLOAT16;

namespace sennit {
namespace {

using Ints = std::vector<int>;

static_assert(datatype_of<int8_t> == SENNIT_INT8 && datatype_of<uint8_t> == SENNIT_UINT8);
static_assert(datatype_of<int16_t> == SENNIT_INT16 && datatype_of<uint16_t> == SENNIT_UINT16);
static_assert(datatype_of<int32_t> == SENNIT_INT32 && datatype_of<uint32_t> == SENNIT_UINT32);
static_assert(datatype_of<long long> == SENNIT_INT64 && datatype_of<uint64_t> == SENNIT_UINT64);
static_assert(datatype_of<float> == SENNIT_FLOAT32 && datatype_of<double> == SENNIT_FLOAT64);
static_assert(!std::is_copy_constructible_v<Communicator> && !std::is_copy_constructible_v<Window<int>>);

void on_two_ranks(const std::function<void(Communicator&, int rank)>& body) {
  sennit_unique_id id;
  check(sennit_get_unique_id(&id));
  const auto run = [&](int rank) {
    auto comm = Communicator::from_id(2, id, rank);
    body(comm, rank);
  };
  const std::jthread first(run, 0);
  const std::jthread second(run, 1);
}

void expect_error(sennit_status status, const std::string& text, const std::function<void()>& call) {
  try {
    call();
    ADD_FAILURE() << "no error about " << text;
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status);
    EXPECT_THAT(error.what(), testing::HasSubstr(text));
  }
}

TEST(Wrapper, EachCollectiveTakesItsCountFromItsBuffers) {
  on_two_ranks([](Communicator& comm, int rank) {
    const Ints input = rank == 0 ? Ints{1, 2} : Ints{10, 20};
    const auto result = [](size_t size, const std::function<void(Ints&)>& call) {
      Ints output(size);
      call(output);
      return output;
    };
    const auto by_rank = [&](const Ints& first, const Ints& second) { return rank == 0 ? first : second; };
    EXPECT_EQ(result(2, [&](Ints& out) { comm.all_reduce(input, out, SENNIT_SUM); }), (Ints{11, 22}));
    EXPECT_EQ(result(2 * rank, [&](Ints& out) { comm.reduce(input, out, SENNIT_PROD, 1); }), by_rank({}, {10, 40}));
    EXPECT_EQ(result(4, [&](Ints& out) { comm.all_gather(input, out); }), (Ints{1, 2, 10, 20}));
    EXPECT_EQ(result(1, [&](Ints& out) { comm.reduce_scatter(input, out, SENNIT_SUM); }), by_rank({11}, {22}));
    EXPECT_EQ(result(2, [&](Ints& out) { comm.all_to_all(input, out); }), by_rank({1, 10}, {2, 20}));
    EXPECT_EQ(result(4 * rank, [&](Ints& out) { comm.gather(input, out, 1); }), by_rank({}, {1, 2, 10, 20}));
    EXPECT_EQ(result(1, [&](Ints& out) { comm.scatter(by_rank({}, input), out, 1); }), by_rank({10}, {20}));
    EXPECT_EQ(result(2, [&](Ints& out) { comm.broadcast(out = input, 1); }), (Ints{10, 20}));
    comm.barrier();
  });
}

TEST(Wrapper, ArraysSpansAndAUsersOwnTypeAreBuffers) {
  on_two_ranks([](Communicator& comm, int) {
    const Half one[] = {{0x3c00}};
    std::array<Half, 2> sums = {};
    comm.all_reduce(one, std::span(sums).last(1), SENNIT_SUM);
    EXPECT_EQ(sums[0].bits, 0);
    EXPECT_EQ(sums[1].bits, 0x4000);
  });
}

TEST(Wrapper, BadCallsThrowAndLeaveTheCommunicatorUsable) {
  on_two_ranks([](Communicator& comm, int rank) {
    Ints two = {1, 1};
    Ints three(3);
    constexpr sennit_status kBad = SENNIT_ERROR_INVALID_ARGUMENT;
    expect_error(kBad, "output has 3 elements, but needs 2", [&] { comm.all_reduce(two, three, SENNIT_SUM); });
    expect_error(kBad, "output has 3 elements, but needs 2", [&] { comm.reduce(two, three, SENNIT_SUM, rank); });
    expect_error(kBad, "output has 3 elements, but needs 4", [&] { comm.all_gather(two, three); });
    expect_error(kBad, "output has 3 elements, but needs 4", [&] { comm.gather(two, three, rank); });
    expect_error(kBad, "input has 3 elements, but needs 4", [&] { comm.reduce_scatter(three, two, SENNIT_SUM); });
    expect_error(kBad, "input has 3 elements, but needs 4", [&] { comm.scatter(three, two, rank); });
    expect_error(kBad, "input has 3 elements, but needs 4", [&] { comm.all_to_all(three, three); });
    expect_error(kBad, "root", [&] { comm.broadcast(two, 2); });
    expect_error(kBad, "overflows", [&] { Window<double>(comm, SIZE_MAX / 4); });
    comm.all_reduce(two, two, SENNIT_SUM);
    EXPECT_EQ(two, (Ints{2, 2}));
  });
}

TEST(Wrapper, AGroupStartsItsCallsAtItsEndOrItsDestruction) {
  on_two_ranks([](Communicator& comm, int rank) {
    const Ints sent = {rank + 1};
    for (const bool explicit_end : {true, false}) {
      Ints received = {0};
      std::optional<Group> group(std::in_place);
      comm.recv(received, 1 - rank);
      comm.send(sent, 1 - rank);
      expect_error(SENNIT_ERROR_INVALID_USAGE, "outside", [&] { comm.split(0, 0); });
      EXPECT_EQ(received[0], 0);
      explicit_end ? group->end() : group.reset();
      EXPECT_EQ(received[0], 2 - rank);
    }
  });
}

TEST(Wrapper, SplitOrdersByKeyAndGivesNothingForNoColor) {
  on_two_ranks([](Communicator& comm, int rank) {
    EXPECT_EQ(comm.split(0, -rank).rank(), 1 - rank);
    EXPECT_EQ(comm.split(rank, 0).size(), 1);
    EXPECT_EQ(comm.split(SENNIT_NO_COLOR, 0).get(), nullptr);
  });
}

TEST(Wrapper, AWindowMovesAndMayOutliveItsCommunicator) {
  on_two_ranks([](Communicator& comm, int rank) {
    Window<int> first(comm, 3);
    Window<int> window(comm, rank);
    window = std::move(first);
    window[rank] = 5;
    HostStream stream;
    comm.all_reduce(window, window, SENNIT_SUM, stream);
    stream.synchronize();
    comm = Communicator();
    EXPECT_EQ(Ints(window.begin(), window.end()), (Ints{5, 5, 0}));
  });
}

TEST(Wrapper, APremultipliedSumMovesAndEndsWithItsOwner) {
  on_two_ranks([](Communicator& comm, int rank) {
    Ints data = {1};
    sennit_op handle = SENNIT_SUM;
    {
      PremulSum sum = PremulSum::of(comm, 0);
      sum = PremulSum::of(comm, 10 + rank);
      comm.all_reduce(data, data, sum);
      handle = sum.get();
    }
    EXPECT_EQ(data[0], 21);
    expect_error(SENNIT_ERROR_INVALID_ARGUMENT, "operation", [&] { comm.all_reduce(data, data, handle); });
  });
}

TEST(Wrapper, AStreamThrowsItsFailureAtSynchronize) {
  on_two_ranks([](Communicator& comm, int rank) {
    Ints data(1 + rank);
    HostStream stream;
    expect_error(SENNIT_ERROR_MISMATCH, "all_reduce", [&] {
      comm.all_reduce(data, data, SENNIT_SUM, stream);
      stream.synchronize();
    });
    expect_error(SENNIT_ERROR_MISMATCH, "all_reduce", [&] { comm.check_status(); });
  });
}

}  // namespace
}  // namespace sennit
