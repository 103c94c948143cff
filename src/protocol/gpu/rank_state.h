// What a rank's kernels keep between launches, and share with their host. Addresses are as the rank's GPU sees them.
#pragma once

#include "protocol/gpu/link_memory.h"

namespace sennit::gpu {

// A call as kernels name it to the host: the low bits of its number above its Collective.
using Tag = uint32_t;
inline constexpr int kTagNumberShift = 4;

// In pinned host memory.
struct Monitor {
  // The host sets it, and every wait of a kernel looks at it each millisecond.
  uint64_t abort;
  // The kernel stores `faulted` with release after the other four.
  alignas(128) uint64_t faulted;
  uint64_t fault_tag;
  uint64_t fault_peer;
  uint64_t fault_excess;  // the message's signature minus the expected one
  uint64_t fault_block_bytes;
  // For each peer that a kernel has awaited for a millisecond: the call's tag above the milliseconds. The host clears
  // it.
  alignas(128) uint64_t stalls[kMostRanks];
};

// Added to an address in a window, gives the one at which each peer's GPU finds it.
struct WindowRow {
  static constexpr uint64_t kUnmapped = 1;  // no mapping shifts by an odd number
  uint64_t shift[kMostRanks];
};

struct Neighbour {
  uint64_t inbox;   // the region that it writes; this rank's own is scratch
  uint64_t outbox;  // the region that it reads
  bool is_local;    // on this GPU and in this process, so that it needs only device scope and can reach any buffer
  bool is_proxied = false;  // on another machine
  uint64_t slot_shift = 0;  // of a proxied peer: from a slot's place in either region to where it really is
};

// The next step in each direction. Each has one user at a time.
struct Steps {
  uint16_t sent;
  uint16_t received;
};

// A chain is the calls of one launch that must run in order: the collectives, or the sends or receives of one peer.
inline constexpr int kChainCount = 1 + 2 * kMostRanks;

// In device memory, so that a graph's replays carry on from each other. The rank's programs follow it.
struct RankState {
  Layout layout;
  uint64_t monitor;
  uint32_t rank;
  uint32_t failed;                 // sticky: later kernels end at once
  Tag latest_use[4];               // of each Kind
  uint32_t finished[kChainCount];  // tasks of each chain in the running launch; the last one resets it
  Neighbour neighbours[kMostRanks];
  Steps steps[kMostChannels][kMostRanks];
};

}  // namespace sennit::gpu
