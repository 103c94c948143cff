#include "collectives/schedule.h"

namespace sennit {

std::vector<Move> unroll(const Schedule& schedule, const Lane& lane) {
  const auto rank_at = [&](int position) { return schedule.ring.empty() ? position : schedule.ring[position]; };
  std::vector<Move> moves;
  for (const Repeat& step : lane.steps) {
    for (int turn = 0; turn < step.turns; ++turn) {
      Move& move = moves.emplace_back(step.move);
      const int block = move.block.at(turn, schedule.blocks);
      move.block = schedule.blocks == schedule.ranks ? rank_at(block) : block;
      for (auto* operands : {&move.sources, &move.destinations}) {
        for (Operand& operand : *operands) {
          if (operand.space == Space::kLink) operand.peer = rank_at(operand.peer.at(turn, schedule.ranks));
        }
      }
    }
  }
  return moves;
}

}  // namespace sennit
