// The closed forms, against counts taken from the schedules themselves.
#include "collectives/cost.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>

namespace sennit::cost_tests {
namespace {

struct LaneRun {
  int rank;
  int channel;
  std::vector<Move> moves;
  size_t next = 0;
  int hops = 0;
};

// Runs one round, in which each message carries the length of the longest chain of messages that it ends. A tree's
// result comes down only after its sum has gone up, so chains join the two lanes of a channel through the root.
int longest_chain(std::vector<LaneRun> lanes) {
  std::map<std::tuple<int, int, int>, std::deque<int>> links;
  int longest = 0;
  for (bool moved = true; std::exchange(moved, false);) {
    for (LaneRun& lane : lanes) {
      for (; lane.next < lane.moves.size(); ++lane.next, moved = true) {
        const Move& move = lane.moves[lane.next];
        std::vector<std::deque<int>*> inboxes;
        for (const Operand& from : move.sources) {
          if (from.space == Space::kLink) inboxes.push_back(&links[{from.peer.base, lane.rank, lane.channel}]);
        }
        if (std::any_of(inboxes.begin(), inboxes.end(), [](auto* inbox) { return inbox->empty(); })) break;
        for (std::deque<int>* inbox : inboxes) {
          lane.hops = std::max(lane.hops, inbox->front());
          inbox->pop_front();
        }
        longest = std::max(longest, lane.hops);
        for (const Operand& to : move.destinations) {
          if (to.space == Space::kLink) links[{lane.rank, to.peer.base, lane.channel}].push_back(lane.hops + 1);
        }
      }
    }
  }
  return longest;
}

// With blocks of one byte.
Cost counted_from_schedules(Algorithm algorithm, Collective collective, int ranks) {
  const RankGraph graph = RankGraph::in_rank_order(ranks);
  Cost most;
  std::vector<LaneRun> lanes;
  for (int rank = 0; rank < ranks; ++rank) {
    const Schedule schedule = make_schedule(algorithm, collective, {graph, rank, ranks / 2});
    Cost own;
    for (const Lane& lane : schedule.lanes) {
      lanes.push_back({rank, lane.channel, unroll(schedule, lane)});
      most.channels = std::max(most.channels, lane.channel + 1);
      for (const Move& move : lanes.back().moves) {
        const auto is_link = [](const Operand& operand) { return operand.space == Space::kLink; };
        const auto sends = static_cast<int>(std::count_if(move.destinations.begin(), move.destinations.end(), is_link));
        const auto receives = static_cast<int>(std::count_if(move.sources.begin(), move.sources.end(), is_link));
        own.messages_sent += sends;
        own.messages_received += receives;
        own.bytes_sent += sends * move.span;
        own.bytes_received += receives * move.span;
        if (move.finishes || move.sources.size() > 1)
          own.bytes_folded += static_cast<double>(move.sources.size()) * move.span;
        most.widest_span = std::max(most.widest_span, move.span);
      }
    }
    most.blocks = schedule.blocks;
    most.messages_sent = std::max(most.messages_sent, own.messages_sent);
    most.messages_received = std::max(most.messages_received, own.messages_received);
    most.bytes_sent = std::max(most.bytes_sent, own.bytes_sent);
    most.bytes_received = std::max(most.bytes_received, own.bytes_received);
    most.bytes_folded = std::max(most.bytes_folded, own.bytes_folded);
    most.messages_of_all_ranks += own.messages_sent;
  }
  // Rounds overlap unless some lane awaits a message after it has sent one.
  most.is_pipeline = ranks > 1;
  for (const LaneRun& lane : lanes) {
    bool has_sent = false;
    for (const Move& move : lane.moves) {
      for (const Operand& from : move.sources) most.is_pipeline &= !has_sent || from.space != Space::kLink;
      for (const Operand& to : move.destinations) has_sent |= to.space == Space::kLink;
    }
  }
  most.waits = longest_chain(lanes);
  return most;
}

std::vector<double> figures_of(const Cost& c) {
  return {1.0 * c.blocks,
          1.0 * c.widest_span,
          1.0 * c.channels,
          1.0 * c.waits,
          c.is_pipeline ? 1.0 : 0.0,
          1.0 * c.messages_sent,
          1.0 * c.messages_received,
          c.messages_of_all_ranks,
          c.bytes_sent,
          c.bytes_received,
          c.bytes_folded};
}

TEST(Cost, EqualsWhatTheSchedulesDo) {
  for (int c = 0; c <= static_cast<int>(Collective::kBarrier); ++c) {
    for (int a = 0; a < kAlgorithmCount; ++a) {
      const auto collective = static_cast<Collective>(c);
      const auto algorithm = static_cast<Algorithm>(a);
      if (!implements(algorithm, collective)) continue;
      for (const int ranks : {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17}) {
        const Cost counted = counted_from_schedules(algorithm, collective, ranks);
        const bool is_one_array = collective == Collective::kAllReduce || collective == Collective::kBroadcast ||
                                  collective == Collective::kReduce;
        EXPECT_EQ(figures_of(cost_of(algorithm, collective, ranks, is_one_array ? counted.blocks : 1)),
                  figures_of(counted))
            << name_of(algorithm) << " " << name_of(collective) << " among " << ranks;
      }
    }
  }
}

}  // namespace
}  // namespace sennit::cost_tests
