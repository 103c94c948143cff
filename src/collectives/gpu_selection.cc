#include "collectives/gpu_selection.h"

#include <algorithm>

#include "protocol/gpu/work.h"

namespace sennit::gpu {
namespace {

constexpr uint64_t kKiB = 1024, kAlways = UINT64_MAX;
constexpr int kMostRanksForFlat = 8;

// A packet slot is one vector for each mover, and a staged slot one batch.
constexpr uint32_t kFullPacket = kMostMovers * kVectorBytes;
constexpr uint32_t kFewestChannels = 6;

// Packets double the traffic, and save a fence and a round trip.
constexpr uint64_t kLongestPacketBlock = 256 * kKiB;
// Below these, another block of threads costs more than it saves.
constexpr uint64_t kShortestPacketChunk = 2 * kKiB, kShortestChunk = 16 * kKiB;
constexpr uint64_t kLongestLoan = 4096 * kKiB;

constexpr uint64_t divide_up(uint64_t value, uint64_t by) { return (value + by - 1) / by; }

// Then no slot limits the chunk.
bool lends_everything(const CallShape& shape, Algorithm algorithm, const Agreed& agreed) {
  if (!agreed.all_local || shape.op == Op::kPremulSum || agreed.protocol == Protocol::kStaged) return false;
  const bool may_be_in_place = shape.collective == Collective::kAllReduce || shape.collective == Collective::kAllToAll;
  return agreed.ranks == 1 || algorithm == Algorithm::kTwoShot ||
         (algorithm == Algorithm::kOneShot && !may_be_in_place);
}

}  // namespace

Layout layout_for(int ranks, size_t budget_bytes) {
  constexpr uint32_t kLine = 128;
  const auto fits = [&](const Layout& layout) { return layout.region_bytes() * ranks <= budget_bytes; };
  Layout layout{kMostChannels, 0, kFullPacket, kBatch * kFullPacket};
  while (!fits(layout) && layout.channels > kFewestChannels) --layout.channels;
  // A message of halving and doubling holds a vector of each of half the ranks' blocks.
  const auto smallest = static_cast<uint32_t>(divide_up(ranks * kVectorBytes / 2, kLine) * kLine);
  while (!fits(layout) && layout.packet_bytes > smallest) {
    layout.packet_bytes -= kLine;
    layout.slot_bytes = kBatch * layout.packet_bytes;
  }
  layout.collective_channels = layout.channels - std::clamp(layout.channels / 4, 2U, 12U);
  return layout;
}

// Narrow floats stay with the flat algorithms, which round once. Uneven forms choose as if large.
Algorithm choose_algorithm(const CallShape& shape, const Agreed& agreed) {
  using enum Algorithm;
  if (agreed.algorithm && implements(*agreed.algorithm, shape.collective)) return *agreed.algorithm;
  const bool flat = agreed.ranks <= kMostRanksForFlat || is_narrow_float(shape.type);
  const auto is_up_to = [&](uint64_t bytes) { return !shape.uneven && shape.bytes <= bytes; };
  const bool is_small = is_up_to(std::max(64 * kKiB, 512 * kKiB / agreed.ranks));
  switch (shape.collective) {
    case Collective::kAllReduce:
    case Collective::kReduce:
      if (!flat) return is_up_to(1024 * kKiB) ? kTree : kRing;
      return is_small || (shape.collective == Collective::kReduce && agreed.ranks <= 2) ? kOneShot : kTwoShot;
    case Collective::kAllGather:
    case Collective::kReduceScatter:
      return flat ? kOneShot : is_up_to(8 * kKiB) ? kHalvingDoubling : kRing;
    case Collective::kBroadcast:
      return is_small || agreed.ranks <= 2 || agreed.all_local ? kOneShot : kRing;
    default:
      return kOneShot;
  }
}

Striping choose_striping(const CallShape& shape, Algorithm algorithm, const Programs::Entry& entry,
                         uint64_t longest_block, const Agreed& agreed) {
  const uint64_t part = entry.program.part_bytes(longest_block);
  const uint32_t most_stripes = std::max(1U, agreed.channels / entry.program.width);
  const auto share_of = [&](uint32_t slot) { return slot / entry.widest_span / kVectorBytes * kVectorBytes; };
  const uint64_t packet_chunk = share_of(agreed.layout.packet_bytes);

  const bool fits_packets =
      !shape.uneven && longest_block <= kLongestPacketBlock && part <= most_stripes * packet_chunk;
  const bool is_packet = agreed.protocol ? agreed.protocol == Protocol::kPacket : fits_packets;
  const uint64_t longest_chunk = is_packet ? packet_chunk
                                 : !shape.uneven && lends_everything(shape, algorithm, agreed)
                                     ? kLongestLoan
                                     : share_of(agreed.layout.slot_bytes);
  Striping striping{.packet_up_to = is_packet ? kAlways : 0,
                    .chunk_bytes = static_cast<uint32_t>(longest_chunk),
                    .stripes = most_stripes,
                    .used_stripes = 0,
                    .may_lend = agreed.protocol != Protocol::kStaged};
  if (!shape.uneven) {
    const uint64_t even_share = divide_up(part, most_stripes * uint64_t{128}) * 128;
    striping.chunk_bytes =
        std::min(longest_chunk, std::max(even_share, is_packet ? kShortestPacketChunk : kShortestChunk));
  } else if (!agreed.protocol && entry.widest_span == 1) {
    // Only a message's two ends know its length, so each message has its own protocol.
    striping.packet_up_to = packet_chunk;
  }
  striping.used_stripes = std::clamp<uint64_t>(divide_up(part, striping.chunk_bytes), 1, most_stripes);
  return striping;
}

}  // namespace sennit::gpu
