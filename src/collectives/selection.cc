#include "collectives/selection.h"

#include <algorithm>

namespace sennit {
namespace {

constexpr size_t kKiB = 1024, kNever = SIZE_MAX;
// Up to here a link to every peer costs less than the extra waits of a logarithmic or ring algorithm.
constexpr int kMostRanksForFlat = 8;

// Smaller blocks are quicker to copy to each peer than to share or lend.
constexpr size_t kSimpleBelow = 8 * kKiB;

ProtocolLimits limits_for(const Selection::Inputs& inputs) {
  if (inputs.protocol == Protocol::kPacket) return {kMaxPacketBytes, kNever, kNever, kNever};
  if (inputs.protocol == Protocol::kStaged) return {0, kSimpleBelow, kNever, kNever};
  if (inputs.protocol == Protocol::kDirect) return {0, kSimpleBelow, 0, inputs.can_read_processes ? 0 : kNever};
  return {5 * kCellBytes, kSimpleBelow, kSimpleBelow, kNever};
}

}  // namespace

Selection::Selection(const Inputs& inputs)
    : limits_(limits_for(inputs)),
      largest_chunk_(inputs.protocol == Protocol::kPacket ? kMaxPacketBytes : inputs.slot_bytes),
      stream_from_(inputs.cache_bytes / 4) {
  for (int index = 0; index < kCollectiveCount; ++index) {
    const auto collective = static_cast<Collective>(index);
    for (const bool narrow_float : {false, true}) {
      const bool forced = inputs.algorithm && implements(*inputs.algorithm, collective);
      rows_[index][narrow_float] =
          forced ? Row{*inputs.algorithm, 0, *inputs.algorithm} : choose(collective, narrow_float, inputs);
    }
    const Row& row = rows_[index][0];
    const size_t one_shot_below = row.small != Algorithm::kOneShot || inputs.checks_pointers ? 0
                                  : row.large == row.small                                   ? kNever
                                                                                             : row.small_up_to + 1;
    simple_below_[index] = std::min({one_shot_below, largest_chunk_ + 1, limits_.share_from, limits_.lend_mapped_from});
  }
}

// Narrow floats stay with the flat algorithms, which round once.
Selection::Row Selection::choose(Collective collective, bool narrow_float, const Inputs& inputs) {
  using enum Algorithm;
  const auto ranks = static_cast<size_t>(inputs.ranks);
  const bool flat = inputs.ranks <= kMostRanksForFlat || narrow_float;
  switch (collective) {
    case Collective::kAllReduce:
      if (flat) return {kOneShot, inputs.crowded ? 16 * kKiB : std::max(16 * kKiB / ranks, 2 * kKiB), kTwoShot};
      return {kHalvingDoubling, 8 * kKiB * ranks, kRing};
    case Collective::kAllGather:
    case Collective::kReduceScatter:
    case Collective::kBarrier:
      return flat ? Row{} : Row{kHalvingDoubling, 8 * kKiB, kRing};
    case Collective::kBroadcast:
      return flat ? Row{} : Row{kTree, 256 * kKiB * ranks, kRing};
    case Collective::kReduce:
      // Two shots copy more in all, and pay only where the other ranks have CPUs to fold on.
      if (ranks <= 2 || (flat && inputs.crowded)) return {};
      if (flat) return {kOneShot, 32 * kKiB, kTwoShot};
      return {kTree, 256 * kKiB * ranks, kRing};
    default:
      return {};
  }
}

size_t Selection::chunk_bytes(uint32_t widest_span) const {
  constexpr size_t kLargestElement = 8;
  if (widest_span == 1) return largest_chunk_;
  return std::max<size_t>(largest_chunk_ / widest_span / kLargestElement, 1) * kLargestElement;
}

}  // namespace sennit
