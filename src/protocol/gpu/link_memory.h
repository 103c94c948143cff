// The memory of GPU links. A rank has a region for each peer, which only that peer writes and only this rank reads, so
// every poll is local and no word needs a remote atomic. A region holds, for each channel, a mailbox, kLinkDepth packet
// slots and kLinkDepth staged slots. With zeros in the first two it is fresh.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "protocol/operand.h"

namespace sennit::gpu {

inline constexpr int kMostRanks = 64;
inline constexpr int kMostChannels = 78;
inline constexpr uint32_t kVectorBytes = 16;

// Messages are counted modulo this, which is small so that every job wraps, and not only one that has run for a month.
inline constexpr uint32_t kSteps = 1024;

// The bit that flips in a cell's header.
constexpr uint32_t lap_of(uint64_t step) { return (step / kLinkDepth + 1) & 1; }

// A packet's flag holds its message's step. Twice a lap the receiver clears each packet slot, so that no flag outlives
// the lap in which it was written.
constexpr bool clears_packets(uint32_t step) { return step % (kSteps / 2) >= kSteps / 2 - kLinkDepth; }

enum class Kind : uint8_t {
  kPacket,  // in the packet slot, as 8-byte words: 4 bytes of data and a flag
  kStaged,  // in the staged slot, `skew` bytes from its start
  kLoan,    // where the cell says
  kPlaced,  // the answer to a loan, already where its cell asked
};

// Announces one message. The sender stores `header` last, after a release fence unless the message is a packet.
struct alignas(32) Cell {
  uint64_t header;  // from bit 0: a bit that flips at each use of the cell, the Kind (2), the skew (4), the signature
  uint64_t data;    // of a loan; both as the receiver's GPU sees them. For the proxy: where the slot's data ends
  uint64_t answer;  // 0 if the receiver cannot reach the place
};
inline constexpr int kHeaderSignatureShift = 7;

struct Mailbox {
  Cell cells[kLinkDepth];
  // The step after the last that the peer has finished with, of the messages that go the other way.
  alignas(128) uint64_t receipt;
  // Set by a peer whose kernel has given up, so that its buffers may be in other use by now.
  uint64_t loans_are_void;
};

// The same on all ranks.
struct Layout {
  uint32_t channels;             // the first are the collectives', and the rest serve sends and receives
  uint32_t collective_channels;  // at least 2
  uint32_t packet_bytes;         // of data in a packet slot, which is twice as large
  uint32_t slot_bytes;           // of data in a staged slot

  // A slot has room for the skew, and starts on a cache line.
  constexpr uint32_t slot_stride() const { return slot_bytes + 128; }
  constexpr uint32_t packet_stride() const { return 2 * packet_bytes; }
  constexpr uint32_t mailbox(uint32_t channel) const { return channel * static_cast<uint32_t>(sizeof(Mailbox)); }
  constexpr uint32_t packets(uint32_t channel, uint32_t step) const {
    return mailbox(channels) + (channel * kLinkDepth + step % kLinkDepth) * packet_stride();
  }
  constexpr uint32_t zeroed_bytes() const { return packets(channels, 0); }
  constexpr uint32_t slot(uint32_t channel, uint32_t step) const {
    return zeroed_bytes() + (channel * kLinkDepth + step % kLinkDepth) * slot_stride();
  }
  // After the slots: a Probe.
  constexpr uint32_t probe() const { return slot(channels, 0); }
  // Whole pages of any host, so that a region can be mapped alone.
  constexpr size_t region_bytes() const { return (probe() + size_t{256} + 0xffff) & ~size_t{0xffff}; }
};

// For the data test of a path.
struct Probe {
  std::array<uint64_t, 2> written_by_owner;
  std::array<uint64_t, 2> written_by_peer;
};

}  // namespace sennit::gpu
