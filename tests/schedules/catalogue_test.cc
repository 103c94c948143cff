// The catalogue's schedules are proved. slow_sweep_test.cc goes on to more ranks.
#include "schedules/mutation.h"
#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

using enum Algorithm;
using enum Collective;

class Catalogue : public testing::TestWithParam<Entry> {};
INSTANTIATE_TEST_SUITE_P(, Catalogue, testing::ValuesIn(catalogue()), entry_name);

TEST_P(Catalogue, IsProvedFor1To24Ranks) {
  for (int ranks = 1; ranks <= 24; ++ranks) expect_proofs(GetParam(), ranks);
}

TEST_P(Catalogue, IsProvedWithNoBytesAndWithOneLongBlock) {
  const auto [algorithm, collective] = GetParam();
  for (const int ranks : {1, 2, 3, 6, 7}) {
    Call call = plain_call(algorithm, collective, ranks, 0);
    EXPECT_TRUE(proved(verify(call))) << ranks << " ranks";
    if (collective == kBarrier) continue;
    for (int& chunks : call.chunks) {
      chunks = 3 * kLinkDepth;
      EXPECT_TRUE(proved(verify(call))) << ranks << " ranks, piece " << &chunks - call.chunks.data();
      chunks = 0;
    }
  }
}

// Where a Move both takes a message and sends one, it needs a free slot while its first message still fills another.
TEST_P(Catalogue, NeedsTwoSlotsIfAllRanksForwardAndOtherwiseOne) {
  const auto [algorithm, collective] = GetParam();
  Random random(1);
  for (int ranks = 1; ranks <= 9; ++ranks) {
    SCOPED_TRACE(fmt::format("{} ranks", ranks));
    const Call call = plain_call(algorithm, collective, ranks);
    EXPECT_TRUE(proved(verify(call, 2)));
    EXPECT_TRUE(proved(verify(uneven(call, random), 2)));
    const bool circles = (algorithm == kRing && !has_root(collective)) || algorithm == kTwoShot;
    if (circles && collective != kReduce && ranks >= (collective == kAllReduce ? 2 : 3)) {
      EXPECT_TRUE(rejected(verify(call, 1), Flaw::kDeadlock, "waits for room on the link"));
    } else {
      EXPECT_TRUE(proved(verify(call, 1)));
    }
  }
}

TEST_P(Catalogue, CanBeFollowedAtOnceByAnyOtherCall) {
  Random random(2);
  for (const int ranks : {2, 5}) {
    const RankGraph graph = shuffled_graph(ranks, random);
    const auto call_of = [&](const Entry& entry) {
      return uneven(make_call(entry.algorithm, entry.collective, graph, pick(random, ranks), 1), random);
    };
    for (const Entry& next : catalogue()) {
      EXPECT_TRUE(proved(verify(std::vector{call_of(GetParam()), call_of(next)}))) << ranks << " " << label_of(next);
    }
    const Call transfer = make_transfer(graph, ranks - 1, 0, kManyChunks);
    EXPECT_TRUE(proved(verify(std::vector{transfer, call_of(GetParam()), transfer}))) << ranks << " ranks";
  }
}

class Mutants : public testing::TestWithParam<Entry> {};
INSTANTIATE_TEST_SUITE_P(, Mutants, testing::ValuesIn(catalogue_with_data()), entry_name);

TEST_P(Mutants, AreRejectedOrHarmless) {
  for (const int ranks : {2, 3, 5}) expect_mutants_caught(GetParam(), ranks, 1);
}

TEST(Transfer, IsProvedBetweenAnyTwoRanks) {
  const RankGraph graph({2, 0, 3, 1});
  for (int sender = 0; sender < graph.size(); ++sender) {
    for (int receiver = 0; receiver < graph.size(); ++receiver) {
      if (receiver == sender) continue;
      for (const int chunks : {0, 1, kManyChunks}) {
        const std::vector there_and_back{make_transfer(graph, sender, receiver, chunks),
                                         make_transfer(graph, receiver, sender, chunks)};
        EXPECT_TRUE(proved(verify(there_and_back)));
        EXPECT_TRUE(proved(verify(there_and_back, 1)));
      }
    }
  }
}

TEST(Order, AlgorithmsThatFoldAtEveryHopAreNotReportedAsPairwise) {
  for (const Entry& entry : catalogue()) {
    if (!reduces(entry.collective) || entry.algorithm == kOneShot || entry.algorithm == kTwoShot) continue;
    const Verdict verdict = verify(plain_call(entry.algorithm, entry.collective, 4));
    EXPECT_TRUE(proved(verdict));
    EXPECT_FALSE(verdict.single_pairwise_fold) << label_of(entry);
    EXPECT_FALSE(verdict.pairwise_order) << label_of(entry);
  }
}

TEST(Order, OneFoldOutOfRankOrderIsCorrectButNotPairwise) {
  Call call = plain_call(kOneShot, kReduce, 3);
  std::swap(move_of(call, 0, 0, 0).sources[0], move_of(call, 0, 0, 0).sources[2]);
  const Verdict verdict = verify(call);
  EXPECT_TRUE(proved(verdict));
  EXPECT_FALSE(verdict.single_pairwise_fold);
  EXPECT_FALSE(verdict.pairwise_order);
}

}  // namespace
}  // namespace sennit::verifier
