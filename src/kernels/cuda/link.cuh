// The link protocol, for one thread at one end. Nothing here waits, and the block's barriers order these flags with the
// data that other threads move.
#pragma once

#include <cstddef>

#include "kernels/cuda/ptx.cuh"
#include "protocol/gpu/work.h"

namespace sennit::gpu {

SENNIT_DEVICE Kind kind_in(uint64_t header) { return static_cast<Kind>(header >> 1 & 3); }
SENNIT_DEVICE uint32_t skew_in(uint64_t header) { return header >> 3 & (kVectorBytes - 1); }
// How far the message's signature is above the expected one.
SENNIT_DEVICE int64_t signature_excess(uint64_t header, uint64_t expected) {
  return static_cast<int64_t>(header - (expected << kHeaderSignatureShift)) >> kHeaderSignatureShift;
}

// One direction of a link, at its next message.
struct Way {
  static SENNIT_DEVICE Way to(const RankState& state, uint32_t channel, uint32_t peer) {
    const Neighbour& neighbour = state.neighbours[peer];
    return {neighbour.outbox,   neighbour.inbox,     state.steps[channel][peer].sent, static_cast<uint8_t>(channel),
            neighbour.is_local, neighbour.is_proxied};
  }
  static SENNIT_DEVICE Way from(const RankState& state, uint32_t channel, uint32_t peer) {
    const Neighbour& neighbour = state.neighbours[peer];
    return {neighbour.inbox,    neighbour.outbox,    state.steps[channel][peer].received, static_cast<uint8_t>(channel),
            neighbour.is_local, neighbour.is_proxied};
  }

  SENNIT_DEVICE uint16_t next_step() const { return (step + 1) % kSteps; }
  SENNIT_DEVICE Mailbox& mailbox() const { return reinterpret_cast<Mailbox*>(there)[channel]; }
  SENNIT_DEVICE Cell& cell() const { return mailbox().cells[step % kLinkDepth]; }
  SENNIT_DEVICE uint64_t receipt() const { return address_of(reinterpret_cast<Mailbox*>(back)[channel].receipt); }
  SENNIT_DEVICE uint64_t slot(const Layout& layout) const { return there + layout.slot(channel, step); }
  SENNIT_DEVICE uint64_t packets(const Layout& layout) const { return there + layout.packets(channel, step); }
  SENNIT_DEVICE uint32_t lap() const { return lap_of(step); }
  // Never 0. With some of the signature in it, another call's packets do not look like this one's.
  SENNIT_DEVICE uint32_t packet_flag(uint64_t signature) const {
    return (static_cast<uint32_t>(signature) * 2 + 1) * kSteps + step;
  }

  // ---- Sending ----

  SENNIT_DEVICE bool has_unread_below(uint32_t messages, bool acquires) const {
    const uint64_t done = acquires ? load_acquire(receipt(), is_local) : load_relaxed(receipt());
    return (step - static_cast<uint32_t>(done)) % kSteps < messages;
  }
  // A packet slot needs no acquire, unless the receiver has just cleared it: a receiver that has seen every flag has
  // finished reading.
  SENNIT_DEVICE bool has_room(bool for_packet) const {
    return has_unread_below(kLinkDepth, !for_packet || clears_packets(step - kLinkDepth));
  }
  SENNIT_DEVICE bool is_all_read() const { return has_unread_below(1, true); }

  SENNIT_DEVICE uint64_t header(uint64_t signature, Kind kind, uint32_t skew) const {
    return signature << kHeaderSignatureShift | skew << 3 | static_cast<uint32_t>(kind) << 1 | lap();
  }
  // Unless the message is a packet, a Release must come first.
  SENNIT_DEVICE void announce(uint64_t header) const { store_relaxed(address_of(cell().header), header); }
  SENNIT_DEVICE void void_loans() const { store_relaxed(address_of(mailbox().loans_are_void), 1); }

  // ---- Receiving ----

  SENNIT_DEVICE bool has_arrived(uint64_t& header, bool is_packet) const {
    const uint64_t address = address_of(cell().header);
    header = is_packet ? load_relaxed(address) : load_acquire(address, is_local);
    return (header & 1) == lap();
  }

  SENNIT_DEVICE bool loans_are_void() const { return load_relaxed(address_of(mailbox().loans_are_void)) != 0; }
  // A Release must come first.
  SENNIT_DEVICE void hand_back() const { store_relaxed(receipt(), next_step()); }

  uint64_t there;  // the receiver's region
  uint64_t back;   // the sender's
  uint16_t step;
  uint8_t channel;
  bool is_local;
  bool is_proxied;
};

// The one fence, if any, that a warp needs before it stores the flags of several links. All its threads take part.
class Release {
 public:
  SENNIT_DEVICE void add(const Way& way, bool is_needed) {
    is_needed_ |= is_needed;
    leaves_gpu_ |= is_needed && !way.is_local;
  }
  // Clears the packet slots that are due, too. Threads with no message pass false.
  SENNIT_DEVICE void add_receive(bool has_message, const Way& way, bool was_packet, const Layout& layout) {
    const bool clears = has_message && clears_packets(way.step);
    if (has_message) add(way, clears || !was_packet);
#pragma unroll 1
    for (uint32_t due = __ballot_sync(kWholeWarp, clears); due != 0; due &= due - 1) {
      const uint64_t slot = __shfl_sync(kWholeWarp, clears ? way.packets(layout) : 0, __ffs(static_cast<int>(due)) - 1);
      const uint32_t first = threadIdx.x % kWarpThreads * kVectorBytes;
#pragma unroll 1
      for (uint32_t at = first; at < layout.packet_stride(); at += kWarpThreads * kVectorBytes)
        store_vector(slot + at, {});
      sync_warp();
    }
  }
  SENNIT_DEVICE void fence() const {
    if (any_in_warp(is_needed_)) release_fence(!any_in_warp(leaves_gpu_));
  }

 private:
  bool is_needed_ = false;
  bool leaves_gpu_ = false;
};

// A vector travels as four words, each beside the flag. Its two halves lie a line apart, so that each store of a warp
// fills whole lines.
inline constexpr uint32_t kLineBytes = 128;
SENNIT_DEVICE uint64_t packets_of(uint64_t slot, uint32_t vector) {
  const uint32_t at = vector * kVectorBytes;
  return slot + (at + at / kLineBytes * kLineBytes);
}

SENNIT_DEVICE void store_packets(uint64_t slot, uint32_t vector, const Vector& data, uint32_t flag) {
  const uint64_t address = packets_of(slot, vector), high = uint64_t{flag} << 32;
  store_pair(address, high | data.words[0], high | data.words[1]);
  store_pair(address + kLineBytes, high | data.words[2], high | data.words[3]);
}

// One vector's, as they were found. Looking at them waits for the loads, so load all that are wanted first.
struct Packets {
  static SENNIT_DEVICE Packets load(uint64_t slot, uint32_t vector) {
    const uint64_t address = packets_of(slot, vector);
    Packets packets;
    load_pair(address, packets.words[0], packets.words[1]);
    load_pair(address + kLineBytes, packets.words[2], packets.words[3]);
    return packets;
  }

  SENNIT_DEVICE bool have_arrived(uint32_t flag) const {
    uint32_t difference = 0;
#pragma unroll
    for (const uint64_t word : words) difference |= static_cast<uint32_t>(word >> 32) ^ flag;
    return difference == 0;
  }
  SENNIT_DEVICE Vector data() const {
    Vector v;
#pragma unroll
    for (int i = 0; i < 4; ++i) v.words[i] = static_cast<uint32_t>(words[i]);
    return v;
  }

  uint64_t words[4];
};

}  // namespace sennit::gpu
