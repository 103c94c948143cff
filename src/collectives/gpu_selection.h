// The limits within which a CUDA call runs: the links' memory, and how a choice is spread over their channels. All of
// it follows from inputs on which the call's ranks agree.
#pragma once

#include <optional>

#include "collectives/choice.h"
#include "protocol/gpu/link_memory.h"
#include "topology/capacity.h"

namespace sennit::gpu {

// Enough to fill NVLink, by published figures.
inline constexpr uint32_t kUsualBlocks = 32;

constexpr uint64_t divide_up(uint64_t value, uint64_t by) { return (value + by - 1) / by; }

// The largest that fits `budget_bytes` with a region for each rank, or else the smallest that works.
Layout layout_for(int ranks, size_t budget_bytes);
// Of SENNIT_CUDA_MEMORY. Programs differ by rank and layouts must not, so the tables get a fixed share.
constexpr size_t budget_for_regions(uint32_t memory_mib) { return (size_t{memory_mib} << 20) - (256 << 10); }

// Each ring needs a channel, and room in the tables for every rank as a root. For up to kMostRanks.
int most_rings(int ranks, const Layout& layout);

// For a collective, of all ranks; for a send or a receive, of its two.
struct Agreed {
  int ranks;
  Layout layout;
  uint32_t channels;  // that the call may use
  bool all_local;     // on one GPU and in one process
  std::optional<Algorithm> algorithm;
  std::optional<Protocol> protocol;
};

// What serves where packets do not. Direct lends what the peer can reach and stages the rest; but the peer then reads
// across the link, which is slow over PCIe.
constexpr Protocol bulk_protocol(topo::Medium medium) {
  return medium <= topo::Medium::kNvlink ? Protocol::kDirect : Protocol::kStaged;
}

// Then no slot limits the chunk.
bool lends_everything(const CallShape& shape, const Choice& choice, const Agreed& agreed);
// Below it, most of a block's threads would be idle.
uint32_t shortest_chunk(Protocol protocol);

// A send or a receive may run before other ranks have a GPU, so it asks neither the Capacity nor a tuning table.
// `medium`, between the two, decides only whether the sender lends, on which they need not agree.
Choice choose_for_transfer(const CallShape& shape, const Agreed& agreed, topo::Medium medium);

// How a program divides a call.
struct Cut {
  uint64_t part_bytes;  // of the longest block that this rank knows
  uint32_t width;
  uint32_t widest_span;
};

struct Striping {
  uint64_t packet_up_to;
  uint32_t chunk_bytes;
  uint32_t stripes;
  uint32_t used_stripes;  // by this rank
  bool may_lend;
};
// Any chunk and any channels are clamped to what the links allow. A packet slot must hold a vector of each block of a
// span, as layout_for() sees to for up to kMostRanks.
Striping choose_striping(const CallShape& shape, const Choice& choice, const Cut& cut, const Agreed& agreed);

}  // namespace sennit::gpu
