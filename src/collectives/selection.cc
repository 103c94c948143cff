#include "collectives/selection.h"

#include <algorithm>
#include <cstdlib>

namespace sennit {
namespace {

constexpr size_t kKiB = 1024, kNever = SIZE_MAX;
size_t T(const char* n, size_t d) {
  const char* v = getenv(n);
  return v ? strtoull(v, nullptr, 0) : d;
}
// Up to here a link to every peer costs less than the extra waits of a logarithmic or ring algorithm.
constexpr int kMostRanksForFlat = 8;

ProtocolLimits limits_for(const Selection::Inputs& inputs) {
  if (inputs.protocol == Protocol::kPacket) return {kMaxPacketBytes, kNever, kNever};
  if (inputs.protocol == Protocol::kStaged) return {0, kNever, kNever};
  if (inputs.protocol == Protocol::kDirect) return {0, 0, inputs.can_read_processes ? 0 : kNever};
  return {T("T_PKT", 4 * kCellBytes), T("T_MAP", 16 * kKiB), inputs.can_read_processes ? T("T_CMA", kNever) : kNever};
}

}  // namespace

Selection::Selection(const Inputs& inputs)
    : limits_(limits_for(inputs)),
      largest_chunk_(inputs.protocol == Protocol::kPacket ? kMaxPacketBytes : T("T_CHUNK", inputs.slot_bytes)),
      stream_from_(T("T_NT", inputs.cache_bytes / 4)),
      pipelines_(!inputs.crowded) {
  parts_ = T("T_PARTS", 4);
  least_ = T("T_LEAST", 4096);
  for (int index = 0; index < kCollectiveCount; ++index) {
    const auto collective = static_cast<Collective>(index);
    for (const bool narrow_float : {false, true}) {
      const bool forced = inputs.algorithm && implements(*inputs.algorithm, collective);
      rows_[index][narrow_float] =
          forced ? Row{*inputs.algorithm, 0, *inputs.algorithm} : choose(collective, narrow_float, inputs);
    }
    const Row& row = rows_[index][0];
    const size_t one_shot_below = row.small != Algorithm::kOneShot ? 0
                                  : row.large == row.small         ? kNever
                                                                   : row.small_up_to + 1;
    simple_below_[index] = std::min({one_shot_below, chunk_bytes({collective}, 1) + 1, limits_.lend_mapped_from,
                                     limits_.lend_copied_from, T("T_EXP", kNever)});
  }
}

// Narrow floats stay with the flat algorithms, which round once.
Selection::Row Selection::choose(Collective collective, bool narrow_float, const Inputs& inputs) {
  using enum Algorithm;
  const auto ranks = static_cast<size_t>(inputs.ranks);
  const bool flat = inputs.ranks <= kMostRanksForFlat || narrow_float;
  switch (collective) {
    case Collective::kAllReduce:
      if (flat) return {kOneShot, T("T_ONE", 16 * kKiB) / ranks, kTwoShot};
      return {kHalvingDoubling, 8 * kKiB * ranks, kRing};
    case Collective::kAllGather:
    case Collective::kReduceScatter:
    case Collective::kBarrier:
      return flat ? Row{} : Row{kHalvingDoubling, 8 * kKiB, kRing};
    case Collective::kBroadcast:
      if (ranks <= 2) return {};
      return {flat ? kOneShot : kTree, flat ? T("T_BC", 32 * kKiB) : 256 * kKiB * ranks, kRing};
    case Collective::kReduce:
      if (ranks <= 2) return {};
      if (flat) return {kOneShot, T("T_RED", 32 * kKiB), kTwoShot};
      return {kTree, 256 * kKiB * ranks, kRing};
    default:
      return {};
  }
}

size_t Selection::chunk_bytes(const CallShape& shape, uint32_t widest_span) const {
  constexpr size_t kLargestElement = 8;
  if (widest_span > 1) return std::max<size_t>(largest_chunk_ / widest_span / kLargestElement, 1) * kLargestElement;
  // Where data flows one way, the receiver idles during the first chunk and the sender during the last.
  const bool one_way = has_root(shape.collective) || is_point_to_point(shape.collective);
  if (!one_way || !pipelines_ || shape.uneven) return largest_chunk_;

  return std::min(std::max(shape.bytes / parts_ / kCacheLine * kCacheLine, least_), largest_chunk_);
}

}  // namespace sennit
