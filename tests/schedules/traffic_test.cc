// What each algorithm's comment says about how much a rank sends, to whom, and how often it waits.
#include <cmath>
#include <set>

#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

using enum Algorithm;
using enum Collective;

constexpr int kRankCounts[] = {2, 3, 4, 5, 6, 7, 8, 11, 16, 17, 33};

// In blocks.
struct Traffic {
  int sent = 0;
  int received = 0;
  int messages_sent = 0;
  std::set<int> sends_to, receives_from;
};

Traffic traffic_of(const Schedule& schedule) {
  Traffic traffic;
  for (const Lane& lane : schedule.lanes) {
    for (const Move& move : unroll(schedule, lane)) {
      for (const Operand& source : move.sources) {
        if (source.space != Space::kLink) continue;
        traffic.received += move.span;
        traffic.receives_from.insert(source.peer.base);
      }
      for (const Operand& destination : move.destinations) {
        if (destination.space != Space::kLink) continue;
        traffic.sent += move.span;
        ++traffic.messages_sent;
        traffic.sends_to.insert(destination.peer.base);
      }
    }
  }
  return traffic;
}

int hops_of(const Call& call) {
  const Verdict verdict = verify(call);
  EXPECT_TRUE(proved(verdict));
  return verdict.hops;
}

void expect_every_rank_sends(const Call& call, int blocks_sent, int of_blocks) {
  EXPECT_EQ(call.blocks(), of_blocks);
  for (const Schedule& schedule : call.schedules) EXPECT_EQ(traffic_of(schedule).sent, blocks_sent) << call.ranks();
}

TEST(Traffic, OneShotWaitsOnceAndTwoShotTwice) {
  for (const Entry& entry : catalogue()) {
    if (entry.algorithm != kOneShot && entry.algorithm != kTwoShot) continue;
    for (const int n : kRankCounts) {
      EXPECT_EQ(hops_of(plain_call(entry.algorithm, entry.collective, n, 1)), entry.algorithm == kOneShot ? 1 : 2)
          << label_of(entry) << " " << n;
    }
  }
}

TEST(Traffic, OneShotAllReduceSendsTheWholeBufferToEveryOtherRank) {
  for (const int n : kRankCounts) expect_every_rank_sends(plain_call(kOneShot, kAllReduce, n), n - 1, 1);
}

TEST(Traffic, TwoShotRingAndHalvingDoublingSendTheLeastPossible) {
  for (const int n : kRankCounts) {
    for (const Algorithm algorithm : {kTwoShot, kRing, kHalvingDoubling}) {
      expect_every_rank_sends(plain_call(algorithm, kAllReduce, n), 2 * (n - 1), n);
    }
    for (const Algorithm algorithm : {kOneShot, kRing, kHalvingDoubling}) {
      expect_every_rank_sends(plain_call(algorithm, kAllGather, n), n - 1, n);
      expect_every_rank_sends(plain_call(algorithm, kReduceScatter, n), n - 1, n);
    }
  }
}

TEST(Traffic, TheRootOfATwoShotReduceReadsUnderTwoBuffers) {
  for (const int n : kRankCounts) {
    const Schedule one_shot = plain_call(kOneShot, kReduce, n).schedules[0];
    const Schedule two_shot = plain_call(kTwoShot, kReduce, n).schedules[0];
    EXPECT_EQ(traffic_of(one_shot).received, (n - 1) * one_shot.blocks);
    EXPECT_EQ(traffic_of(two_shot).received * n, 2 * (n - 1) * two_shot.blocks);
  }
}

TEST(Traffic, ARingHearsOnlyThePreviousRankAndSpeaksOnlyToTheNext) {
  Random random(4);
  for (const int n : kRankCounts) {
    const RankGraph graph = shuffled_graph(n, random);
    for (const Collective collective : {kAllReduce, kAllGather, kReduceScatter, kBroadcast, kReduce}) {
      const Call call = make_call(kRing, collective, graph, pick(random, n), 1);
      EXPECT_EQ(hops_of(call), (collective == kAllReduce ? 2 : 1) * (n - 1));
      for (int position = 0; position < n; ++position) {
        const Traffic traffic = traffic_of(call.schedules[graph.ring[position]]);
        for (const int to : traffic.sends_to) EXPECT_EQ(to, graph.ring[(position + 1) % n]);
        for (const int from : traffic.receives_from) EXPECT_EQ(from, graph.ring[(position + n - 1) % n]);
        EXPECT_TRUE(!has_root(collective) || traffic.sent <= call.blocks()) << "a pipeline sends the buffer once";
      }
    }
  }
}

TEST(Traffic, TreesSendAboutAsMuchAsARingOverLogarithmicPaths) {
  for (const int n : kRankCounts) {
    for (const Collective collective : {kAllReduce, kBroadcast, kReduce}) {
      const Call call = plain_call(kTree, collective, n, 1);
      const int passes = collective == kAllReduce ? 2 : 1;
      // The rooted ones add a hop between the root and the top of each tree.
      EXPECT_LE(hops_of(call), passes * std::log2(n) + (has_root(collective) ? 1 : 0)) << n;
      for (const Schedule& schedule : call.schedules) {
        EXPECT_LE(traffic_of(schedule).sent, passes * call.blocks()) << n;
        EXPECT_LE(traffic_of(schedule).received, passes * call.blocks()) << n;
      }
    }
  }
}

TEST(Traffic, HalvingAndDoublingEachTakeLog2StepsRoundedUp) {
  for (const int n : kRankCounts) {
    for (const Collective collective : {kAllReduce, kAllGather, kReduceScatter, kBarrier}) {
      const Call call = plain_call(kHalvingDoubling, collective, n, 1);
      const int steps = (collective == kAllReduce ? 2 : 1) * static_cast<int>(std::ceil(std::log2(n)));
      EXPECT_EQ(hops_of(call), steps) << n;
      for (const Schedule& schedule : call.schedules) EXPECT_EQ(traffic_of(schedule).messages_sent, steps) << n;
    }
  }
}

}  // namespace
}  // namespace sennit::verifier
