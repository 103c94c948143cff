// A rank's slots for messages that go to all of its peers alike: it writes the data once, and each peer reads it there.
//
// A slot is free once every peer has consumed its message. The ring is deeper than a link, so waiting for it is no more
// than waiting for a full link.
#pragma once

#include <vector>

#include "protocol/plan.h"

namespace sennit {

inline constexpr int kOutboxSlots = 2 * kLinkDepth;

// The Moves that use one all have the same links, in the same order.
class Outbox {
 public:
  // `place` is where peers find `slots`.
  Outbox(std::byte* slots, Address place, size_t slot_bytes, size_t peers)
      : slots_(slots), place_(place), slot_bytes_(slot_bytes), peers_(peers), ends_(kOutboxSlots * peers) {}

  // Goes back to the first slot if all are free, so that small calls keep to the same few pages.
  void rewind_if_empty(const std::vector<BoundLink>& sends) {
    if (next_ == 0) return;
    for (size_t i = 0; i < peers_; ++i) {
      if (!sends[i].link->has_consumed(ends_[(next_ - 1) * peers_ + i])) return;
    }
    next_ = 0;
  }

  // About the next slot. `index` is the link's place among the Move's.
  bool is_released_by(Link& link, size_t index) const { return link.has_consumed(ends_[next_ * peers_ + index]); }
  std::byte* slot() const { return slots_ + next_ * slot_bytes_; }
  int reserve_slot(Peer& any_peer, size_t bytes) { return reserve_once(any_peer, slot(), bytes, reserved_[next_]); }
  StoreChoice& store_choice() { return store_choice_; }

  void send(uint64_t signature, const std::vector<BoundLink>& sends) {
    const Address address{place_.base, place_.offset + next_ * slot_bytes_};
    for (size_t i = 0; i < peers_; ++i) ends_[next_ * peers_ + i] = sends[i].link->send_shared(signature, address);
    next_ = (next_ + 1) % kOutboxSlots;
  }

 private:
  std::byte* slots_;
  Address place_;
  size_t slot_bytes_;
  size_t peers_;
  size_t next_ = 0;
  std::vector<uint64_t> ends_;  // for each slot and link: the count of cells sent, up to that slot's message
  uint32_t reserved_[kOutboxSlots]{};
  StoreChoice store_choice_;
};

}  // namespace sennit
