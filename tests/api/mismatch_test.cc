// Ranks that make different calls get MISMATCH, not a hang or a wrong answer.
#include "support/checked_call.h"
#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

// A rank that only sends may finish its call, and even a barrier in which another rank first sees the difference.
void expect_mismatch(sennit_status status, const Comm& comm, std::initializer_list<std::string_view> words) {
  for (int later = 0; later < 2 && status == SENNIT_SUCCESS; ++later) status = sennit_barrier(comm, SENNIT_BLOCKING);
  EXPECT_TRUE(failed_with(status, SENNIT_ERROR_MISMATCH, words));
  EXPECT_ERROR(sennit_comm_status(comm), MISMATCH);
  EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), MISMATCH);
}

// Rank 1 makes the `odd` call, and the others the `usual` one.
void expect_mismatch(const Call& usual, const Call& odd, std::initializer_list<std::string_view> words,
                     const sennit_config& config = sennit_default_config()) {
  SCOPED_TRACE(describe(usual) + " against " + describe(odd));
  for (const int ranks : {2, 4}) {
    run_ranks(ranks, [&](Rank& rank) {
      const auto device = make_device();
      Endpoint endpoint(rank.join(config), *device);
      const CheckedCall call(rank.index == 1 ? odd : usual, endpoint);
      rank.barrier();
      const sennit_status status = call.issue(SENNIT_BLOCKING);
      if (usual.collective == kAllReduce && odd.collective == kAllReduce && odd.count > 0) {
        EXPECT_NE(status, SENNIT_SUCCESS);
      }
      expect_mismatch(status, endpoint.comm, words);
      EXPECT_TRUE(mentions(sennit_last_error(), rank_name(1))) << sennit_last_error();
    });
  }
}

TEST(Mismatch, InCountIsFoundUnderEveryProtocol) {
  for (const char* protocol : kProtocols) {
    SCOPED_TRACE(protocol);
    expect_mismatch({kAllReduce, 20'000}, {kAllReduce, 20'001}, {"20000", "20001"}, config_with("auto", protocol));
  }
  const Call registered = {.count = 20'000, .registered_input = kEveryRank, .registered_output = kEveryRank};
  Call longer = registered;
  longer.count = 50'000;
  expect_mismatch(registered, longer, {"20000", "50000"}, config_with("auto", "direct"));
}

TEST(Mismatch, InCountIsFoundWhenTheSizesChooseDifferentAlgorithms) {
  expect_mismatch({kAllReduce, 1}, {kAllReduce, kManyInts}, {"all_reduce"});
  expect_mismatch({kAllReduce, kManyInts}, {kAllReduce, 1}, {"all_reduce"});
  expect_mismatch({kBroadcast, 1}, {kBroadcast, kManyInts}, {"broadcast"});
  expect_mismatch({kAllGather, 50'000}, {kAllGather, 1}, {"all_gather"});
}

TEST(Mismatch, InCountIsFoundWhenOneCallIsEmpty) { expect_mismatch({kAllReduce, 5}, {kAllReduce, 0}, {}); }

TEST(Mismatch, InTypeIsFound) {
  expect_mismatch({kAllReduce, 8, SENNIT_FLOAT32}, {kAllReduce, 8, SENNIT_INT32}, {"float32", "int32"});
  expect_mismatch({kReduceScatter, 8, SENNIT_FLOAT16}, {kReduceScatter, 8, SENNIT_BFLOAT16}, {"bfloat16"});
}

TEST(Mismatch, InOperationIsFound) {
  expect_mismatch({.op = SENNIT_SUM}, {.op = SENNIT_MAX}, {"sum", "max"});
  expect_mismatch({.op = SENNIT_SUM}, {.op = SENNIT_AVG}, {"sum"});
}

TEST(Mismatch, InRootIsFoundWhetherBothSendOrBothWait) {
  for (const Collective collective : {kBroadcast, kReduce}) {
    expect_mismatch({.collective = collective, .root = 0}, {.collective = collective, .root = 1}, {"root"});
    expect_mismatch({.collective = collective, .root = 1}, {.collective = collective, .root = 0}, {"root"});
  }
}

TEST(Mismatch, InCollectiveIsFound) {
  expect_mismatch({kAllReduce}, {kAllGather}, {"all_reduce", "all_gather"});
  expect_mismatch({kAllToAll}, {kBarrier}, {"all_to_all", "barrier"});
}

TEST(Mismatch, InTheBytesOfASendIsFoundAndOverrunsNothing) {
  for (const size_t sent : {size_t{3}, size_t{5}, kManyInts}) {
    run_ranks(2, [&](Rank& rank) {
      const Comm comm = rank.join();
      Ints data = rank.index == 0 ? ints(sent, 1) : ints(8, 0);
      const sennit_status status =
          rank.index == 0 ? send(data, 1, comm) : sennit_recv(data.data(), 4, SENNIT_INT32, 0, comm, SENNIT_BLOCKING);
      if (rank.index == 1) {
        EXPECT_NE(status, SENNIT_SUCCESS);
        EXPECT_TRUE(all_are(Ints(data.begin() + 4, data.end()), 0));
      }
      expect_mismatch(status, comm, {"rank 0", "rank 1"});
    });
  }
}

TEST(Mismatch, InTheCountsOfAnUnevenCallIsFound) {
  run_ranks(2, [](Rank& rank) {
    Ints input = ints(16, 1), output = ints(16, 0);
    const size_t usual[] = {2, 6}, swapped[] = {6, 2}, even[] = {2, 2};
    const size_t* counts = rank.index == 0 ? usual : swapped;
    const Comm comms[] = {rank.join(), rank.join(), rank.join()};
    const sennit_stream now = SENNIT_BLOCKING;
    expect_mismatch(sennit_all_gather_v(input.data(), output.data(), counts, nullptr, SENNIT_INT32, comms[0], now),
                    comms[0], {"all_gather_v"});
    expect_mismatch(
        sennit_all_to_all_v(input.data(), counts, nullptr, output.data(), even, nullptr, SENNIT_INT32, comms[1], now),
        comms[1], {"all_to_all_v"});
    expect_mismatch(sennit_gather_v(input.data(), 2, output.data(), usual, nullptr, SENNIT_INT32, 0, comms[2], now),
                    comms[2], {"gather_v"});
  });
}

TEST(Mismatch, IsNotRaisedByCopiesThatAgreeInBytes) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(6, rank.index);
    ASSERT_OK(rank.index == 0 ? sennit_broadcast(nullptr, data.data(), 24, SENNIT_UINT8, 1, comm, SENNIT_BLOCKING)
                              : sennit_broadcast(data.data(), data.data(), 6, SENNIT_INT32, 1, comm, SENNIT_BLOCKING));
    EXPECT_TRUE(all_are(data, 1));
  });
}

}  // namespace
}  // namespace sennit::test
