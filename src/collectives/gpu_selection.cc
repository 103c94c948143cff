#include "collectives/gpu_selection.h"

#include <algorithm>

#include "protocol/gpu/work.h"

namespace sennit::gpu {
namespace {

constexpr uint32_t kKiB = 1024, kLine = 128;
constexpr uint64_t kAlways = UINT64_MAX;

// A packet slot is one vector for each mover, and a staged slot one batch.
constexpr uint32_t kFullPacket = kMostMovers * kVectorBytes;
constexpr uint32_t kFewestChannels = 6;
constexpr uint32_t kLongestLoan = 4096 * kKiB;

uint32_t share_of(uint32_t slot_bytes, const Cut& cut) {
  return slot_bytes / cut.widest_span / kVectorBytes * kVectorBytes;
}

}  // namespace

Layout layout_for(int ranks, size_t budget_bytes) {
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

int most_rings(int ranks, const Layout& layout) {
  constexpr int kMostRings = 12, kRanksTimesRings = 192;
  return std::min({kMostRings, kRanksTimesRings / ranks, static_cast<int>(layout.collective_channels)});
}

bool lends_everything(const CallShape& shape, const Choice& choice, const Agreed& agreed) {
  if (!agreed.all_local || choice.protocol != Protocol::kDirect || shape.op == Op::kPremulSum || shape.uneven) {
    return false;
  }
  const bool may_be_in_place = shape.collective == Collective::kAllReduce || shape.collective == Collective::kAllToAll;
  return agreed.ranks == 1 || choice.algorithm == Algorithm::kTwoShot ||
         (choice.algorithm == Algorithm::kOneShot && !may_be_in_place);
}

uint32_t shortest_chunk(Protocol protocol) { return protocol == Protocol::kPacket ? 2 * kKiB : 16 * kKiB; }

Choice choose_for_transfer(const CallShape& shape, const Agreed& agreed, topo::Medium medium) {
  const bool fits_packets = shape.bytes <= uint64_t{agreed.channels} * agreed.layout.packet_bytes;
  const Protocol bulk = bulk_protocol(agreed.all_local ? topo::Medium::kSameGpu : medium);
  return {Algorithm::kOneShot, agreed.protocol.value_or(fits_packets ? Protocol::kPacket : bulk)};
}

Striping choose_striping(const CallShape& shape, const Choice& choice, const Cut& cut, const Agreed& agreed) {
  const bool is_packet = choice.protocol == Protocol::kPacket;
  const uint32_t channels = choice.channels == 0 ? agreed.channels : std::min(choice.channels, agreed.channels);
  const uint32_t stripes = std::max(1U, channels / cut.width);
  const uint32_t packet_chunk = share_of(agreed.layout.packet_bytes, cut);
  uint64_t chunk = is_packet                                 ? packet_chunk
                   : lends_everything(shape, choice, agreed) ? kLongestLoan
                                                             : share_of(agreed.layout.slot_bytes, cut);
  if (choice.chunk_bytes != 0 && choice.chunk_bytes < chunk) {
    chunk = std::min<uint64_t>(chunk, std::max(kLine, choice.chunk_bytes / kLine * kLine));
  }
  uint64_t packet_up_to = is_packet ? kAlways : 0;
  if (!shape.uneven) {
    const uint64_t even_share = divide_up(cut.part_bytes, uint64_t{stripes} * kLine) * kLine;
    chunk = std::min(chunk, std::max<uint64_t>(even_share, shortest_chunk(choice.protocol)));
  } else if (!agreed.protocol && cut.widest_span == 1) {
    // Only a message's two ends know its length, so each message has its own protocol.
    packet_up_to = packet_chunk;
  }
  return {.packet_up_to = packet_up_to,
          .chunk_bytes = static_cast<uint32_t>(chunk),
          .stripes = stripes,
          .used_stripes = static_cast<uint32_t>(std::clamp<uint64_t>(divide_up(cut.part_bytes, chunk), 1, stripes)),
          .may_lend = choice.protocol == Protocol::kDirect};
}

}  // namespace sennit::gpu
