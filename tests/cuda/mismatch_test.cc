// Ranks that make different calls all get MISMATCH, not a hang or a wrong answer.
#include <cstdlib>

#include "cuda/support/gpu_ints.h"
#include "cuda/support/member.h"

namespace sennit::test {
namespace {

using Words = std::initializer_list<std::string_view>;

// A rank that only sends may finish its call, and even a barrier in which another rank first sees the difference.
void expect_mismatch_by_now(sennit_status issued, Member& member, Words words) {
  const auto barrier = [&] { return member.outcome(sennit_barrier(member.comm, member.gpu.stream(0))); };
  sennit_status status = member.outcome(issued);
  for (int later = 0; later < 2 && status == SENNIT_SUCCESS; ++later) status = barrier();
  EXPECT_TRUE(failed_with(status, SENNIT_ERROR_MISMATCH, words));
  EXPECT_ERROR(barrier(), MISMATCH);
}

// Rank 1 makes the `odd` call, and the others the `usual` one.
void expect_mismatch(Rank& rank, const Call& usual, const Call& odd, Words words,
                     const sennit_config& config = sennit_default_config()) {
  SCOPED_TRACE(describe(usual) + " against " + describe(odd));
  Member member(rank, config);
  const CheckedCall call(rank.index == 1 ? odd : usual, member.endpoint);
  rank.barrier();
  const sennit_status status = member.outcome(call.issue(member.gpu.stream(0)));
  if (usual.collective == kAllReduce && odd.collective == kAllReduce && odd.count > 0) {
    EXPECT_NE(status, SENNIT_SUCCESS);
  }
  expect_mismatch_by_now(status, member, words);
  EXPECT_TRUE(mentions(sennit_last_error(), rank_name(1))) << sennit_last_error();
}

TEST(GpuMismatch, InCountIsFoundUnderEveryProtocol) {
  run({3}, [](Rank& rank) {
    expect_mismatch(rank, {kAllReduce, 100}, {kAllReduce, 101}, {"100", "101"});
    const Call registered = {.count = 20'000, .registered_input = kEveryRank, .registered_output = kEveryRank};
    Call longer = registered;
    ++longer.count;
    for (const char* protocol : kProtocols) {
      expect_mismatch(rank, registered, longer, {"20000", "20001"}, config_with("auto", protocol));
    }
  });
}

TEST(GpuMismatch, InCountIsFoundWhenTheSizesChooseDifferentAlgorithms) {
  run({4}, [](Rank& rank) {
    expect_mismatch(rank, {kAllReduce, 1}, {kAllReduce, 100'000}, {"all_reduce"});
    expect_mismatch(rank, {kAllReduce, 100'000}, {kAllReduce, 1}, {"all_reduce"});
    expect_mismatch(rank, {kBroadcast, 1}, {kBroadcast, 100'000}, {"broadcast"});
    expect_mismatch(rank, {kAllGather, 20'000}, {kAllGather, 1}, {"all_gather"});
    expect_mismatch(rank, {kAllReduce, 5}, {kAllReduce, 0}, {});
  });
}

TEST(GpuMismatch, InTypeOrOperationIsFound) {
  run({2, Placement::kThreadsOnOneGpu}, [](Rank& rank) {
    expect_mismatch(rank, {kAllReduce, 8, SENNIT_FLOAT32}, {kAllReduce, 8, SENNIT_INT32}, {"float32", "int32"});
    expect_mismatch(rank, {kAllReduce, 8, SENNIT_FLOAT16}, {kAllReduce, 8, SENNIT_BFLOAT16}, {"bfloat16"});
    expect_mismatch(rank, {.op = SENNIT_SUM}, {.op = SENNIT_AVG}, {"sum", "avg"});
    expect_mismatch(rank, {.count = 50'000, .op = SENNIT_MIN}, {.count = 50'000, .op = SENNIT_MAX}, {"min", "max"});
  });
}

TEST(GpuMismatch, InRootIsFoundWhetherBothSendOrBothWait) {
  run({}, [](Rank& rank) {
    for (const Collective collective : {kBroadcast, kReduce}) {
      expect_mismatch(rank, {.collective = collective, .root = 0}, {.collective = collective, .root = 1}, {"root"});
      expect_mismatch(rank, {.collective = collective, .root = 1}, {.collective = collective, .root = 0}, {"root"});
    }
  });
}

TEST(GpuMismatch, InCollectiveIsFound) {
  run({3, Placement::kPinnedHost}, [](Rank& rank) {
    expect_mismatch(rank, {kAllReduce}, {kAllGather}, {"all_reduce", "all_gather"});
    expect_mismatch(rank, {kAllToAll}, {kBarrier}, {"all_to_all", "barrier"});
  });
}

TEST(GpuMismatch, AmongTheRanksOfOneLaunchIsFound) {
  run_one_thread({}, [] {
    Team team({0, 0});
    std::deque<CheckedCall> calls;
    for (Endpoint& rank : team.ranks) calls.emplace_back(Call{kAllReduce, size_t{100} + rank.rank}, rank);
    const sennit_status issued = team.issue(calls);
    for (Gpu& gpu : team.gpus) {
      EXPECT_ERROR(issued != SENNIT_SUCCESS ? issued : gpu.synchronize(), MISMATCH, "100", "101");
    }
  });
}

TEST(GpuMismatch, InTheBytesOfASendIsFoundAndOverrunsNothing) {
  run({}, [](Rank& rank) {
    constexpr size_t kRoom = 60'000;
    const std::pair<size_t, size_t> sizes[] = {{3, 4}, {5, 4}, {kRoom, 4}, {4, 30'000}, {kRoom, 30'000}};
    for (const auto& [sent, expected] : sizes) {
      SCOPED_TRACE(std::to_string(sent) + " against " + std::to_string(expected));
      Member member(rank);
      const GpuInts data(member.gpu, kRoom, rank.index == 0 ? 1 : 0);
      const sennit_stream stream = member.gpu.stream(0);
      const sennit_status status =
          member.outcome(rank.index == 0 ? sennit_send(data.data(), sent, SENNIT_INT32, 1, member.comm, stream)
                                         : sennit_recv(data.data(), expected, SENNIT_INT32, 0, member.comm, stream));
      if (rank.index == 1) {
        EXPECT_NE(status, SENNIT_SUCCESS);
        const Ints values = data.read();
        EXPECT_TRUE(all_are(Ints(values.begin() + static_cast<ptrdiff_t>(expected), values.end()), 0));
      }
      expect_mismatch_by_now(status, member, {"rank 0", "rank 1", std::to_string(4 * sent)});
    }
  });
}

TEST(GpuMismatch, InTheCountsOfAnUnevenCallIsFound) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts input(member.gpu, 16, 1), output(member.gpu, 16, 0);
    const size_t sent[] = {2, 6}, expected[] = {rank.index == 0 ? 2U : 5U, rank.index == 0 ? 2U : 6U};
    expect_mismatch_by_now(sennit_all_to_all_v(input.data(), sent, nullptr, output.data(), expected, nullptr,
                                               SENNIT_INT32, member.comm, member.gpu.stream(0)),
                           member, {"all_to_all_v"});
  });
}

TEST(GpuMismatch, OfAHostCallAgainstACudaCallIsFound) {
  run({}, [](Rank& rank) {
    for (const size_t window_bytes : {size_t{0}, kSmallWindow}) {
      Member member(rank, sennit_default_config(), window_bytes);
      const GpuInts on_gpu(member.gpu, 8, 1);
      Ints on_host = ints(8, 1);
      const sennit_status issued =
          rank.index == 0 ? sum(on_host, member.comm) : sum(on_gpu, member.comm, member.gpu.stream(0));
      EXPECT_ERROR(member.outcome(issued), MISMATCH, "CUDA stream");
    }
  });
}

TEST(GpuMismatch, InTheMemorySettingIsFound) {
  run({3}, [](Rank& rank) {
    if (rank.index == 1) setenv("SENNIT_CUDA_MEMORY", "3", 1);
    Member member(rank, sennit_default_config(), 0);
    EXPECT_ERROR(member.outcome(sennit_barrier(member.comm, member.gpu.stream(0))), MISMATCH, "SENNIT_CUDA_MEMORY");
  });
}

}  // namespace
}  // namespace sennit::test
