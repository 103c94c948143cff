// Reproducible mode's schedules across machines.
#include <algorithm>
#include <set>

#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

using Placement = std::vector<uint64_t>;  // each rank's machine

Placement in_blocks(const std::vector<int>& sizes) {
  Placement placement;
  for (size_t machine = 0; machine < sizes.size(); ++machine)
    placement.insert(placement.end(), sizes[machine], machine);
  return placement;
}
Placement in_equal_blocks(int machines, int each) { return in_blocks(std::vector<int>(machines, each)); }

void expect_pairwise_proofs(const Placement& placement, Random& random) {
  const RankGraph graph = RankGraph::across(placement);
  for (int index = kAlgorithmCount; index < kAllAlgorithmCount; ++index) {
    for (const Collective collective : {Collective::kAllReduce, Collective::kReduce, Collective::kReduceScatter}) {
      const auto algorithm = static_cast<Algorithm>(index);
      if (!implements(algorithm, collective)) continue;
      const int root = has_root(collective) ? pick(random, graph.size()) : 0;
      SCOPED_TRACE(
          fmt::format("{}, root {}, {}", label_of({algorithm, collective}), root, testing::PrintToString(placement)));
      const Call call = make_call(algorithm, collective, graph, root, 3);
      const Call calls[] = {call, in_place(call), uneven(call, random)};
      // The host's executor divides the depth of links by its slices, down to two.
      const Verdict verdict = verify(calls, 2);
      ASSERT_TRUE(proved(verdict));
      EXPECT_TRUE(verdict.pairwise_order);
      EXPECT_TRUE(verdict.rounds_once);
    }
  }
}

TEST(Pairwise, IsProvedInOrderOnAlignedBlocks) {
  Random random(1);
  for (const int machines : {2, 3, 4, 5, 8, 9, 17}) {
    for (const int each : {1, 2, 4}) expect_pairwise_proofs(in_equal_blocks(machines, each), random);
  }
  expect_pairwise_proofs(in_equal_blocks(67, 1), random);
  for (const std::vector<int>& sizes : {std::vector{4, 2, 2}, {2, 1, 1, 4, 8}, {8, 8, 3}}) {
    expect_pairwise_proofs(in_blocks(sizes), random);
  }
}

TEST(Pairwise, IsProvedInOrderOnAnyPlacement) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const int machines = 2 + pick(random, 10);
    Placement placement{0, 1};
    for (int run = pick(random, 9); run >= 0; --run) {
      placement.insert(placement.begin(), 1 + pick(random, 4), pick(random, machines));
    }
    expect_pairwise_proofs(placement, random);
  }
}

TEST(Pairwise, TheVerifierNoticesAnotherOrderAndAnOverwrittenScratchBlock) {
  Call call =
      make_call(Algorithm::kPairwise, Collective::kReduceScatter, RankGraph::across(in_equal_blocks(3, 2)), 0, 1);
  std::vector<Operand>& squads = call.schedules[0].lanes[0].steps.back().move.sources;
  std::swap(squads.at(1), squads.at(2));
  const Verdict verdict = verify(call);
  EXPECT_TRUE(proved(verdict));
  EXPECT_FALSE(verdict.pairwise_order);

  Call halving = plain_call(Algorithm::kHalvingDoubling, Collective::kReduceScatter, 4);
  halving.schedules[0].has_one_scratch_block = true;
  EXPECT_TRUE(rejected(verify(halving), Flaw::kWrongBlock, "the scratch holds"));
}

TEST(Pairwise, TheVerifierNoticesAPartialSumThatIsRoundedOrMisread) {
  Call call = make_call(Algorithm::kPairwise, Collective::kAllReduce, RankGraph::across(in_equal_blocks(2, 2)), 0, 1);
  const auto drop_partials = [&](int rank) {
    for_each_move(call.schedules[rank], [](Move& move) { move.partials = {}; });
  };
  drop_partials(0);
  EXPECT_TRUE(rejected(verify(call), Flaw::kLengthMismatch, "whether the message is a partial sum"));
  drop_partials(2);
  const Verdict verdict = verify(call);
  EXPECT_TRUE(proved(verdict) && verdict.pairwise_order);
  EXPECT_FALSE(verdict.rounds_once);

  for_each_move(call.schedules[1], [](Move& move) { move.partials.in = false; });
  EXPECT_TRUE(rejected(verify(call), Flaw::kLengthMismatch, "the Move that wrote scratch"));
  move_of(call, 0, 0, 0).partials.in = true;
  EXPECT_TRUE(rejected(verify(call), Flaw::kMalformed, "only links and scratch"));
}

// To other machines.
struct FarSends {
  FarSends(Algorithm algorithm, Collective collective, const Placement& placement) {
    const RankGraph graph = RankGraph::across(placement);
    for (int rank = 0; rank < graph.size(); ++rank) {
      const Schedule schedule = make_schedule(algorithm, collective, {graph, rank});
      std::multiset<int> receivers;
      for (const Move& move : unroll(schedule, schedule.lanes.at(0))) {
        for (const Operand& to : move.destinations) {
          if (is_link(to) && placement[to.peer.base] != placement[rank]) receivers.insert(to.peer.base);
        }
      }
      messages += receivers.size();
      most_messages = std::max(most_messages, receivers.size());
      most_peers = std::max(most_peers, std::set(receivers.begin(), receivers.end()).size());
    }
  }

  size_t messages = 0;
  size_t most_messages = 0;  // these two: of one rank
  size_t most_peers = 0;
};

TEST(Pairwise, SendsAsMuchAsTheRingOverFewLinks) {
  const struct {
    int machines, each;
    size_t peers;
  } cases[] = {{2, 8, 1}, {3, 4, 2}, {8, 2, 7}, {12, 2, 6}, {64, 4, 14}, {256, 1, 17}};
  for (const auto [machines, each, peers] : cases) {
    for (const Collective collective : {Collective::kAllReduce, Collective::kReduceScatter}) {
      SCOPED_TRACE(fmt::format("{} on {} machines of {}", name_of(collective), machines, each));
      const Placement placement = in_equal_blocks(machines, each);
      const FarSends pairwise(Algorithm::kPairwise, collective, placement),
          ring(Algorithm::kRing, collective, placement);
      EXPECT_EQ(pairwise.messages, ring.messages);
      EXPECT_EQ(pairwise.most_messages, ring.most_messages);
      EXPECT_EQ(pairwise.most_peers, peers);
    }
  }
}

}  // namespace
}  // namespace sennit::verifier
