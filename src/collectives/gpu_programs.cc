#include "collectives/gpu_programs.h"

#include <algorithm>
#include <cstring>

#include "base/descriptor.h"

namespace sennit::gpu {
namespace {

Operand compile_operand(const sennit::Operand& operand, const sennit::Move& move) {
  const int peer = operand.space == Space::kLink ? operand.peer.base : 0;
  return {operand.space, static_cast<uint8_t>(peer), operand.loan, static_cast<uint8_t>(move.block.base),
          Operand::kNoRequest};
}

// The flat algorithms' runs of sends, or of receives, become one beat each. That waits for all of the run's links at
// once, which cannot deadlock: room depends only on earlier rounds, and no peer's send depends on this rank's receives
// of the same round.
size_t length_of_fan(std::span<const sennit::Move> moves) {
  const auto is_like_first = [&](const sennit::Move& move) {
    if (move.sources.size() != 1 || move.destinations.size() != 1 || move.finishes) return false;
    const Space from = move.sources[0].space, to = move.destinations[0].space;
    return (from == Space::kLink) != (to == Space::kLink) && from == moves[0].sources[0].space;
  };
  return std::max<size_t>(1, std::find_if_not(moves.begin(), moves.end(), is_like_first) - moves.begin());
}

bool uses(const std::vector<sennit::Operand>& operands, Space space) {
  return std::any_of(operands.begin(), operands.end(), [&](const auto& operand) { return operand.space == space; });
}

}  // namespace

Programs::Programs(int rank, int size, uint32_t offset, const RankGraph* machines) : rank_(rank), offset_(offset) {
  const RankGraph in_rank_order = RankGraph::in_rank_order(size);
  add({&in_rank_order, 1}, Family::kUnrouted);
  if (machines != nullptr) add({machines, 1}, Family::kPairwise);
  tables_.resize(round_up(tables_.size(), 128));  // running kernels may have cached the last line
}

size_t Programs::most_routed_bytes(int size, int rings, bool spans_machines) {
  constexpr size_t kForRing = 512, kForTrees = 1024, kForEachMate = 64;
  return (size + 4) * (rings * kForRing + kForTrees + (spans_machines ? size * kForEachMate : 0));
}

Programs::Family Programs::family_of(Algorithm algorithm) {
  if (is_pairwise(algorithm)) return Family::kPairwise;
  return algorithm == Algorithm::kRing || algorithm == Algorithm::kTree ? Family::kRouted : Family::kUnrouted;
}

void Programs::add(std::span<const RankGraph> rings, Family family) {
  const int size = rings[0].size();
  for (int c = 0; c < kCollectiveCount; ++c) {
    const auto collective = static_cast<Collective>(c);
    const int roots = has_root(collective) || is_point_to_point(collective) ? size : 1;
    for (int a = 0; a < kAllAlgorithmCount; ++a) {
      const auto algorithm = static_cast<Algorithm>(a);
      if (family_of(algorithm) != family) continue;
      for (int root = 0; root < roots && implements(algorithm, collective); ++root) {
        std::vector<Schedule> parts;
        for (size_t i = 0; i < (algorithm == Algorithm::kRing ? rings.size() : 1); ++i) {
          parts.push_back(make_schedule(algorithm, collective, {rings[i], rank_, root}));
        }
        const bool is_flat = folds_at_once(algorithm);
        entries_[c][a].push_back({compile(parts, is_flat), {}});
        auto& [plain, scaling] = entries_[c][a].back();
        scaling = is_flat && reduces(collective) ? compile(parts, false) : plain;
      }
    }
  }
}

Programs::Entry Programs::compile(const std::vector<Schedule>& parts, bool with_fans) {
  Entry entry;
  Program& program = entry.program;
  std::vector<Lane> lanes;
  int width = 0;
  for (size_t part = 0; part < parts.size(); ++part) {
    const int first_channel = width;
    for (const sennit::Lane& lane : parts[part].lanes) {
      Lane& compiled =
          lanes.emplace_back(compile(unroll(parts[part], lane), with_fans, parts[part].has_one_scratch_block, entry));
      compiled.channel = first_channel + (lane.channel == kPointToPointChannel ? 0 : lane.channel);
      compiled.part = part;
      width = std::max(width, compiled.channel + 1);
    }
  }
  program.lanes = append(lanes);
  program.lane_count = lanes.size();
  program.width = width;
  program.parts = parts.size();
  program.blocks = parts[0].blocks;
  return entry;
}

Lane Programs::compile(std::span<const sennit::Move> lane, bool with_fans, bool has_one_scratch_block, Entry& entry) {
  sennit::Move loans;
  for (const sennit::Move& move : lane) {
    entry.widest_span = std::max<uint32_t>(entry.widest_span, move.span);
    std::copy_if(move.destinations.begin(), move.destinations.end(), std::back_inserter(loans.destinations),
                 [](const auto& destination) { return destination.loan != Loan::kNever; });
  }
  std::vector<Move> moves;
  while (!lane.empty()) {
    const size_t length = with_fans ? length_of_fan(lane) : 1;
    moves.emplace_back(compile(lane.first(length))).has_one_scratch_block = has_one_scratch_block;
    lane = lane.subspan(length);
  }
  const auto move_count = static_cast<uint16_t>(moves.size());
  moves.push_back(compile({&loans, 1}));
  return {append(moves), move_count, 0, 0};
}

Move Programs::compile(std::span<const sennit::Move> fan) {
  std::vector<Operand> operands;
  for (const sennit::Move& move : fan) {
    for (const auto& source : move.sources) operands.push_back(compile_operand(source, move));
  }
  const size_t sources = operands.size();
  for (const sennit::Move& move : fan) {
    for (const auto& destination : move.destinations) {
      Operand& compiled = operands.emplace_back(compile_operand(destination, move));
      for (size_t i = 0; i < sources && compiled.space == Space::kLink; ++i) {
        if (operands[i].space == Space::kLink && operands[i].peer == compiled.peer) compiled.request = i;
      }
    }
  }
  const sennit::Move& move = fan[0];
  return {.operands = append(operands),
          .span = static_cast<uint8_t>(move.span),
          .sources = static_cast<uint8_t>(sources),
          .destinations = static_cast<uint8_t>(operands.size() - sources),
          .is_fan = fan.size() > 1,
          .folds = move.folds(),
          .finishes = move.finishes,
          .reads_input = uses(move.sources, Space::kInput),
          .is_sized_by_output = uses(move.destinations, Space::kOutput) || uses(move.sources, Space::kOutput),
          .has_one_scratch_block = false,
          .partials = move.partials};
}

template <class T>
uint32_t Programs::append(const std::vector<T>& table) {
  const size_t start = (tables_.size() + alignof(T) - 1) / alignof(T) * alignof(T);
  tables_.resize(start + table.size() * sizeof(T));
  if (!table.empty()) std::memcpy(&tables_[start], table.data(), table.size() * sizeof(T));
  return offset_ + static_cast<uint32_t>(start);
}

}  // namespace sennit::gpu
