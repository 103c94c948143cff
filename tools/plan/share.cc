#include "plan/share.h"

#include <algorithm>

#include "collectives/gpu_model.h"

namespace sennit::command::plan {
namespace {

class ShareTally {
 public:
  explicit ShareTally(int ranks) : is_peer_(ranks) {}

  void add(const Schedule& schedule) {
    for (const Lane& lane : schedule.lanes) {
      ++share_.lanes;
      for (const Repeat& step : lane.steps) {
        share_.moves += step.turns;
        for (const Operand& source : step.move.sources) add(schedule, source, step.turns);
        for (const Operand& destination : step.move.destinations) add(schedule, destination, step.turns);
      }
    }
  }

  // Each lane of a tree is one Move.
  void add(const TreeNode& node, int lanes) {
    share_.lanes += lanes;
    share_.moves += lanes;
    for (const int peer : {node.parent, node.children[0], node.children[1]}) {
      if (peer != kNobody) is_peer_[peer] = true;
    }
  }

  Share total() const {
    return {share_.lanes, share_.moves, static_cast<int>(std::count(is_peer_.begin(), is_peer_.end(), true))};
  }

 private:
  void add(const Schedule& schedule, const Operand& operand, int turns) {
    if (operand.space != Space::kLink) return;
    for (int turn = 0; turn < (operand.peer.stride == 0 ? 1 : turns); ++turn) {
      const int place = operand.peer.at(turn, schedule.ranks);
      is_peer_[schedule.ring.empty() ? place : schedule.ring[place]] = true;
    }
  }

  Share share_;
  std::vector<bool> is_peer_;
};

}  // namespace

Share share_of_rank_zero(const topo::Graphs& graphs, sennit::Collective collective, Algorithm algorithm) {
  const topo::Capacity& capacity = graphs.capacity();
  ShareTally tally(capacity.ranks);
  if (is_point_to_point(collective) && capacity.ranks > 1) {
    const RankGraph graph = graphs.ring(0);
    tally.add(one_shot_send({graph, 0, 1}));
    tally.add(one_shot_recv({graph, 0, capacity.ranks - 1}));
    return tally.total();
  }
  for (int ring = 0; ring < (gpu::follows_rings(algorithm, capacity) ? capacity.ring_count : 1); ++ring) {
    if (algorithm != Algorithm::kTree || capacity.machines == 1) {
      tally.add(make_schedule(algorithm, collective, {graphs.ring(ring), 0}));
      continue;
    }
    for (const int tree : {0, 1}) {
      const TreeNode node = graphs.tree_node(ring, tree, 0);
      tally.add(node, collective == sennit::Collective::kAllReduce && node.parent != kNobody ? 2 : 1);
    }
  }
  return tally.total();
}

}  // namespace sennit::command::plan
