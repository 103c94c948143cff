// The rest of the sweep that catalogue_test.cc begins.
#include "schedules/mutation.h"
#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

class SlowCatalogue : public testing::TestWithParam<Entry> {};
INSTANTIATE_TEST_SUITE_P(, SlowCatalogue, testing::ValuesIn(catalogue()), entry_name);

TEST_P(SlowCatalogue, IsProvedFor25To64Ranks) {
  for (int ranks = 25; ranks <= 64; ++ranks) expect_proofs(GetParam(), ranks);
}

TEST_P(SlowCatalogue, IsProvedForLargeRankCounts) {
  const auto [algorithm, collective] = GetParam();
  Random random(3);
  const auto call_of = [&, entry = GetParam()](int ranks, int chunks) {
    return make_call(entry.algorithm, entry.collective, shuffled_graph(ranks, random), pick(random, ranks), chunks);
  };
  EXPECT_TRUE(proved(verify(call_of(127, kManyChunks))));
  EXPECT_TRUE(proved(verify(in_place(call_of(256, kManyChunks)))));
  EXPECT_TRUE(proved(verify(uneven(call_of(257, 1), random))));

  // The others send a number of messages that is quadratic in the ranks.
  if (algorithm == Algorithm::kTree || (has_root(collective) && algorithm != Algorithm::kTwoShot)) {
    EXPECT_TRUE(proved(verify(call_of(1000, kManyChunks))));
    EXPECT_TRUE(proved(verify(in_place(call_of(1025, kManyChunks)))));
  } else if (algorithm == Algorithm::kHalvingDoubling) {
    EXPECT_TRUE(proved(verify(call_of(1000, 1))));
    EXPECT_TRUE(proved(verify(in_place(call_of(1025, 1)))));
  }
}

class SlowMutants : public testing::TestWithParam<Entry> {};
INSTANTIATE_TEST_SUITE_P(, SlowMutants, testing::ValuesIn(catalogue_with_data()), entry_name);

TEST_P(SlowMutants, AreRejectedOrHarmless) {
  for (const int ranks : {2, 3, 4, 6, 7, 8}) expect_mutants_caught(GetParam(), ranks, 2);
}

}  // namespace
}  // namespace sennit::verifier
