// The notation in which algorithms are written.
#pragma once

#include <utility>
#include <vector>

#include "collectives/schedule.h"
#include "topology/rank_graph.h"

namespace sennit {

// The rank for which a schedule is made. For a send or a receive, `root` is the peer.
struct Seat {
  const RankGraph& graph;
  int rank;
  int root = 0;

  int size() const { return graph.size(); }
};

using OperandList = std::vector<Operand>;

inline const Operand kInput{Space::kInput};
inline const Operand kOutput{Space::kOutput};
inline const Operand kScratch{Space::kScratch};
inline Operand peer(Index index, Loan loan = Loan::kNever) { return {Space::kLink, index, loan}; }
inline Index up_from(int first) { return {first, 1}; }
inline Index down_from(int first) { return {first, -1}; }

inline OperandList operator+(OperandList list, const Operand& last) {
  list.push_back(last);
  return list;
}

// Each call adds a step to the latest lane: (block, sources, destinations).
class Builder {
 public:
  Builder(const Seat& seat, int blocks) : schedule_{seat.size(), blocks, {}, {}} {}

  void count_along(const std::vector<int>& ring) { schedule_.ring = ring; }
  void keep_one_scratch_block() { schedule_.has_one_scratch_block = true; }
  void start_lane(int channel) { schedule_.lanes.push_back({channel, {}}); }

  Move& repeat(int turns, Index block, OperandList sources, OperandList destinations) {
    if (schedule_.lanes.empty()) start_lane(0);
    auto& steps = schedule_.lanes.back().steps;
    steps.push_back({turns, {block, std::move(sources), std::move(destinations)}});
    return steps.back().move;
  }
  Move& move(Index block, OperandList sources, OperandList destinations) {
    return repeat(1, block, std::move(sources), std::move(destinations));
  }
  void finish(Index block, OperandList sources, OperandList destinations) {
    move(block, std::move(sources), std::move(destinations)).finishes = true;
  }

  Schedule build() { return std::move(schedule_); }

 private:
  Schedule schedule_;
};

}  // namespace sennit
