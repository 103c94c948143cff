// A small all-reduce that is alone in its launch has a kernel of its own, which must speak as the general one does.
#include "cuda/support/member.h"

namespace sennit::test {
namespace {

// Ranks in `general` share the call's launch with a barrier.
testing::AssertionResult runs_with_general_kernel_on(RankSet general, const Call& call, Member& member) {
  const CheckedCall checked(call, member.endpoint);
  const bool is_general = contains(general, member.endpoint.rank);
  if (is_general) sennit_group_start();
  EXPECT_OK(checked.issue(member.gpu.stream(0)));
  if (general != kNoRank) {
    EXPECT_OK(sennit_barrier(member.comm, member.gpu.stream(0)));
  }
  const sennit_status status = member.outcome(is_general ? sennit_group_end() : SENNIT_SUCCESS);
  return (status == SENNIT_SUCCESS ? checked.verify() : succeeded(status)) << "\ngeneral on " << std::hex << general;
}

class SmallAllReduce : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Ranks, SmallAllReduce, testing::Values(2, 3, 5, 8), testing::PrintToStringParamName());

TEST_P(SmallAllReduce, RoundsOnceAloneAndBesideRanksWithTheGeneralKernel) {
  // Successive jobs have different architectures.
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadsOnOneGpu}) {
    run({GetParam(), placement, {{"SENNIT_CUDA_MEMORY", "16"}}}, [&](Rank& rank) {
      Random random = Random(rank.size).branch(static_cast<int>(placement));
      for (const char* algorithm : {"one_shot", "two_shot"}) {
        SCOPED_TRACE(algorithm);
        Member member(rank, config_with(algorithm));
        for (const sennit_datatype type : {SENNIT_FLOAT32, SENNIT_FLOAT16, SENNIT_BFLOAT16}) {
          for (const sennit_op op : {SENNIT_SUM, SENNIT_AVG}) {
            for (const RankSet general : {kNoRank, random.one_in(2) ? kOddRanks : ~kOddRanks}) {
              constexpr size_t kCounts[] = {1, 3, 8, 37, 203, 1024, 1501};
              constexpr Values kValues[] = {Values::kRounded, Values::kExtreme, Values::kSpecial};
              Call call = random_call(random, kAllReduce, 0, rank.size);
              call.count = random.pick(kCounts);
              call.type = type;
              call.op = op;
              call.values = random.pick(kValues);
              ASSERT_TRUE(runs_with_general_kernel_on(general, call, member));
              if (general == kNoRank) {
                EXPECT_STREQ(member.comm.info().protocol, "packet");
              }
            }
          }
        }
      }
    });
  }
}

TEST_P(SmallAllReduce, ServesAllTheRanksOfOneThreadAtOnce) {
  for (const char* algorithm : {"one_shot", "two_shot"}) {
    // launch() clears SENNIT_ALGORITHM, so the rank sets it.
    run_one_thread({{"SENNIT_CUDA_MEMORY", "16"}, {"GPUSIM_SMS", "32"}}, [&] {
      setenv("SENNIT_ALGORITHM", algorithm, 1);
      Team team(std::vector<int>(GetParam(), 0));
      Random random(GetParam());
      for (const sennit_datatype type : {SENNIT_FLOAT32, SENNIT_FLOAT16, SENNIT_BFLOAT16}) {
        for (const size_t count : {5, 1201}) {
          ASSERT_TRUE(team.runs_correctly({kAllReduce, count, type, random.one_in(2) ? SENNIT_SUM : SENNIT_AVG, 0,
                                           Values::kRounded, random.next(), kNoRank, kNoRank, random.next()}));
          EXPECT_STREQ(team.ranks[0].comm.info().algorithm, algorithm);
        }
      }
    });
  }
}

}  // namespace
}  // namespace sennit::test
