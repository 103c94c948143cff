// One end of a host link: an ordered, flow-controlled channel to one peer, in both directions.
//
// The slots belong to the pair, not to a direction. A receiver keeps the slot that it has just read, whose lines are in
// its cache, for its own next message, and hands the sender another. Each end thus always has kLinkDepth slots free or
// in flight, and in an exchange the lines cross between cores once a message, not twice.
#pragma once

#include <algorithm>
#include <cstring>

#include "protocol/cell_access.h"
#include "protocol/peer.h"
#include "protocol/store_choice.h"

namespace sennit {

// One thread at a time. Nothing here waits: ask first, then act.
class Link {
 public:
  Link(Peer& peer, LinkMemory& memory, std::byte* slots, size_t slot_bytes, bool is_higher_rank)
      : out_(&memory.from[is_higher_rank]),
        in_(&memory.from[!is_higher_rank]),
        asleep_(peer.asleep),
        peer_(&peer),
        slots_(slots),
        slot_bytes_(slot_bytes) {
    for (int i = 0; i < kLinkDepth; ++i) free_[i] = static_cast<uint8_t>(i + (is_higher_rank ? kLinkDepth : 0));
  }

  Peer& peer() const { return *peer_; }
  std::byte* slot(size_t number) const { return slots_ + number * slot_bytes_; }
  static uint32_t cells_for(size_t packet_bytes) {
    return packet_bytes <= kCellBytes ? 1 : static_cast<uint32_t>((packet_bytes + kCellBytes - 1) / kCellBytes);
  }

  // ---- Sending ----

  bool has_cells(uint32_t count) {
    if (sent_ + count - acknowledged_ <= kCellCount) return true;
    fetch_receipt();
    return sent_ + count - acknowledged_ <= kCellCount;
  }
  bool has_slot() {
    if (free_count_ == 0) restock();
    return free_count_ != 0;
  }
  bool has_reserved_slot(size_t bytes) { return has_slot() && bytes <= reserved_[free_[free_count_ - 1]]; }
  // Whether the peer is done with the first `cells` sent.
  bool has_consumed(uint64_t cells) {
    if (acknowledged_ < cells) fetch_receipt();
    return acknowledged_ >= cells;
  }
  bool loans_are_back() { return has_consumed(loans_end_); }

  [[gnu::always_inline]] void send_packet(uint64_t signature, const std::byte* data, size_t bytes) {
    for (; bytes > kCellBytes; data += kCellBytes, bytes -= kCellBytes) {
      post(signature, MessageKind::kPacket, data, kCellBytes);
    }
    post(signature, MessageKind::kPacket, data, bytes);
    nudge();
  }
  // Whether this end has just read the next slot. Both require has_slot().
  bool next_slot_is_warm() const { return top_is_warm_; }
  // The slot to fill and send.
  uint8_t take_slot() {
    top_is_warm_ = false;
    return free_[--free_count_];
  }
  StoreChoice& store_choice() { return store_choice_; }
  int reserve_slot(uint8_t number, size_t bytes) {
    return reserve_once(*peer_, slot(number), bytes, reserved_[number]);
  }
  void send_slot(uint64_t signature, uint8_t number) {
    const StagedNote note{number, receipt(), received_};
    post(signature, MessageKind::kStaged, &note, sizeof note);
    nudge();
  }
  // Returns the argument for has_consumed().
  uint64_t send_shared(uint64_t signature, const Address& slot) {
    post(signature, MessageKind::kShared, &slot, sizeof slot);
    nudge();
    return sent_;
  }
  // An answered loan is back when its answer arrives.
  void send_loan(uint64_t signature, const LoanNote& note, bool answered) {
    post(signature, MessageKind::kLoan, &note, sizeof note);
    if (!answered) loans_end_ = sent_;
    nudge();
  }
  void send_placed(uint64_t signature) {
    post(signature, MessageKind::kPlaced, nullptr, 0);
    nudge();
  }

  // ---- Receiving ----

  // Looks at every cell without branching, so that their lines are fetched together.
  bool has_arrived(uint32_t cells) const {
    uint64_t stale = 0, at = received_;
    do {
      stale |= in_->cells[at % kCellCount].header.load(std::memory_order_acquire) ^ lap_of(at);
    } while (++at, --cells != 0);
    return (stale & 1) == 0;
  }
  // The rest require has_arrived().
  // How far the message's signature is above the expected one.
  int64_t signature_excess(uint64_t expected) const {
    return static_cast<int64_t>(header() - (expected << kSignatureShift)) >> kSignatureShift;
  }
  MessageKind kind() const { return static_cast<MessageKind>(header() >> 1 & 7); }
  [[gnu::always_inline]] void unpack(std::byte* to, size_t bytes) const {
    const Cell* cells = in_->cells;
    uint64_t at = received_;
    for (; bytes > kCellBytes; to += kCellBytes, bytes -= kCellBytes) {
      std::memcpy(to, cells[at++ % kCellCount].payload, kCellBytes);
    }
    copy_within_cell(to, cells[at % kCellCount].payload, bytes);
  }
  // A packet of several cells is gathered into a buffer of the link's.
  const std::byte* packet(size_t bytes) {
    if (bytes <= kCellBytes) return in_->cells[received_ % kCellCount].payload;
    unpack(gathered_, bytes);
    return gathered_;
  }
  const std::byte* shared_slot() const { return peer_->map(note<Address>()); }
  LoanNote loan() const { return note<LoanNote>(); }
  // Returns the message's slot, and trades a free one for it, so that the take_slot() after this gets the same: a Move
  // that answers on the same link works in place.
  const std::byte* open_slot() {
    const auto staged = note<StagedNote>();
    if (staged.cells_consumed > acknowledged_) {
      acknowledged_ = staged.cells_consumed;
      peer_receipt_ = staged.receipt;
    }
    to_hand_back_ = static_cast<uint8_t>(staged.slot);
    top_is_warm_ = has_slot();
    if (top_is_warm_) std::swap(to_hand_back_, free_[free_count_ - 1]);
    return slot(staged.slot);
  }
  // Ends the reading of a message.
  void consume(uint32_t cells, bool opened_slot) {
    received_ += cells;
    if (opened_slot) {
      ++slots_handed_;
      handed_ = handed_ << 8 | to_hand_back_;
    }
    in_->receipt.store(receipt(), std::memory_order_release);
    // A message back usually follows, and the peer is not yet polling its cells.
    for (uint32_t i = 0; i < cells; ++i) prefetch_for_write(out_->cells[(sent_ + i) % kCellCount]);
    nudge();
  }

 private:
  static uint64_t lap_of(uint64_t cell) { return (cell / kCellCount + 1) & 1; }
  Receipt receipt() const { return {static_cast<uint16_t>(received_), slots_handed_, handed_}; }
  uint64_t header() const { return in_->cells[received_ % kCellCount].header.load(std::memory_order_relaxed); }
  template <class Note>
  Note note() const {
    Note result;
    std::memcpy(&result, in_->cells[received_ % kCellCount].payload, sizeof result);
    return result;
  }

  [[gnu::always_inline]] void post(uint64_t signature, MessageKind kind, const void* payload, size_t bytes) {
    const uint64_t at = sent_++;
    Cell& cell = out_->cells[at % kCellCount];
    copy_within_cell(cell.payload, static_cast<const std::byte*>(payload), bytes);
    cell.header.store(signature << kSignatureShift | static_cast<uint64_t>(kind) << 1 | lap_of(at),
                      std::memory_order_release);
  }

  // No fence orders this load after the store before it. That can lose a wake-up only while the peer is falling asleep,
  // and its first sleep is short for that reason.
  void nudge() {
    if (asleep_->load(std::memory_order_relaxed) != 0) [[unlikely]]
      peer_->wake();
  }

  void fetch_receipt() {
    peer_receipt_ = out_->receipt.load(std::memory_order_acquire);
    acknowledged_ += static_cast<uint16_t>(peer_receipt_.cells - acknowledged_);
  }

  void restock() {
    if (peer_receipt_.slots == slots_regained_) fetch_receipt();
    free_count_ = static_cast<uint8_t>(peer_receipt_.slots - slots_regained_);
    slots_regained_ = peer_receipt_.slots;
    for (int i = 0; i < free_count_; ++i) free_[i] = static_cast<uint8_t>(peer_receipt_.handed >> 8 * i);
  }

  Direction* out_;
  Direction* in_;
  const std::atomic<uint32_t>* asleep_;
  uint64_t sent_ = 0;          // these four count cells
  uint64_t acknowledged_ = 0;  // sent, and known to be consumed
  uint64_t received_ = 0;
  uint64_t loans_end_ = 0;
  Receipt peer_receipt_{};
  Peer* peer_;
  std::byte* slots_;
  size_t slot_bytes_;
  uint32_t handed_ = 0;
  uint16_t slots_handed_ = 0;
  uint16_t slots_regained_ = 0;
  uint8_t free_[kLinkDepth]{};  // a stack, warmest on top
  uint8_t free_count_ = kLinkDepth;
  uint8_t to_hand_back_ = 0;
  bool top_is_warm_ = false;
  uint32_t reserved_[kSlotCount]{};
  StoreChoice store_choice_;
  alignas(kCacheLine) std::byte gathered_[kMaxPacketBytes];
};

}  // namespace sennit
