#include "support/layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sennit::test {
namespace {

enum Holders { kNobody, kAll, kRoot, kAfterRoot };

struct Side {
  Holders holders;
  bool block_per_rank;
};

struct Shape {
  Side input;
  Side output;
};

Shape shape_of(Collective collective) {
  switch (collective) {
    case kAllReduce:
      return {{kAll, false}, {kAll, false}};
    case kReduce:
      return {{kAll, false}, {kRoot, false}};
    case kBroadcast:
      return {{kRoot, false}, {kAll, false}};
    case kAllGather:
    case kAllGatherV:
      return {{kAll, false}, {kAll, true}};
    case kReduceScatter:
    case kReduceScatterV:
      return {{kAll, true}, {kAll, false}};
    case kAllToAll:
    case kAllToAllV:
    case kExchange:
      return {{kAll, true}, {kAll, true}};
    case kGather:
    case kGatherV:
      return {{kAll, false}, {kRoot, true}};
    case kScatter:
    case kScatterV:
      return {{kRoot, true}, {kAll, false}};
    case kRelay:
      return {{kRoot, false}, {kAfterRoot, false}};
    case kBarrier:
      break;
  }
  return {{kNobody, false}, {kNobody, false}};
}

int count_blocks(Side side, int root, int ranks, int rank) {
  const bool held = side.holders == kAll || (side.holders == kRoot && rank == root) ||
                    (side.holders == kAfterRoot && rank == (root + 1) % ranks);
  if (!held) return 0;
  return side.block_per_rank ? ranks : 1;
}

// The elements that travel from one rank to another.
size_t count_between(const Call& call, int from, int to) {
  if (!is_uneven(call.collective) || call.count == 0) return call.count;
  const Shape shape = shape_of(call.collective);
  if (!shape.input.block_per_rank) to = 0;
  if (!shape.output.block_per_rank) from = 0;
  if (call.collective == kAllToAllV && call.in_place != kNoRank && from > to) std::swap(from, to);
  Random random = Random(call.seed + 1).branch(from).branch(to);
  const size_t choices[] = {0, call.count, 1 + random.below(call.count), 1 + random.below(call.count) / 16};
  return random.pick(choices);
}

void place(Blocks& blocks, bool uneven, Random random) {
  std::vector<size_t> order(blocks.counts.size());
  std::iota(order.begin(), order.end(), 0);
  blocks.packed = !uneven || order.size() < 2 || random.one_in(3);
  if (!blocks.packed) {
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random.below(i + 1)]);
  }
  blocks.displacements.resize(order.size());
  for (const size_t block : order) {
    blocks.displacements[block] = blocks.extent + (blocks.packed ? 0 : random.below(4));
    blocks.extent = blocks.displacements[block] + blocks.counts[block];
  }
}

}  // namespace

Layout lay_out(const Call& call, int ranks, int rank) {
  const Shape shape = shape_of(call.collective);
  Layout layout;
  layout.scalar = premul_scalar(call, rank);
  for (int to = 0; to < count_blocks(shape.input, call.root, ranks, rank); ++to) {
    const size_t count = count_between(call, rank, to);
    layout.input.counts.push_back(count);
    layout.input.patterns.push_back(contribution(call, ranks, rank, to, count));
  }
  const int my_block = shape.input.block_per_rank ? rank : 0;
  for (int block = 0; block < count_blocks(shape.output, call.root, ranks, rank); ++block) {
    const int from = shape.output.block_per_rank ? block : call.root;
    const size_t count = count_between(call, from, rank);
    layout.output.counts.push_back(count);
    layout.output.patterns.push_back(reduces(call.collective) ? reduction(call, ranks, my_block, count)
                                                              : contribution(call, ranks, from, my_block, count));
  }

  layout.in_place = contains(call.in_place, rank) && !layout.input.counts.empty() && !layout.output.counts.empty() &&
                    call.collective != kExchange && call.collective != kRelay;
  const Random random = Random(call.seed + 2).branch(rank);
  place(layout.input, is_uneven(call.collective), random);
  place(layout.output, is_uneven(call.collective), layout.in_place ? random : random.branch(0));
  if (layout.in_place && shape.input.block_per_rank != shape.output.block_per_rank) {
    if (shape.output.block_per_rank) layout.input_start = layout.output.displacements[rank];
    if (shape.input.block_per_rank) layout.output_start = layout.input.displacements[rank];
  }
  return layout;
}

}  // namespace sennit::test
