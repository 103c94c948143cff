// The host's link over a wire: its slots, and the windows that it can send from.
#pragma once

#include <list>
#include <optional>

#include "transport/net/wire.h"

namespace sennit::net {

// A rank's registered windows, as its links see them. Any thread.
class Sendables {
 public:
  struct Range {
    const std::byte* start;
    size_t bytes;
    uint64_t number;  // never used again
  };

  void add(const std::byte* start, size_t bytes);
  void remove(const std::byte* start, size_t bytes);
  // Rises with each change.
  uint64_t edition() const { return edition_.load(std::memory_order_acquire); }
  std::vector<Range> list() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Range> ranges_;
  std::atomic<uint64_t> edition_{0};
};

class HostLink final : public FarLink {
 public:
  static size_t bytes_for(size_t slot_bytes) { return 2 * kDepth * slot_bytes; }
  HostLink(Wire& wire, int peer, size_t slot_bytes, const Sendables& sendables);

  // For Wire::open().
  void prepare();
  // Lets go of the windows that are no more, unless sends are unfinished. Any thread.
  void review_windows();
  size_t memory_bytes() const;

  bool has_room() override;
  std::byte* slot() override;
  bool can_send_from(const std::byte* data, size_t bytes) override { return region_of(data, bytes).has_value(); }
  void send(uint64_t signature, const std::byte* data, size_t bytes) override;
  bool is_flushed() override;
  bool has_unfinished_sends() const override { return finished_.sent < sends_; }
  const Arrival* arrival(std::byte* place, size_t bytes) override;
  void consume() override;
  void join(Vigil& vigil) override;

 private:
  struct Window {
    Sendables::Range range;
    bool is_tried = false;
    std::optional<Wire::Region> region{};
  };

  std::optional<Wire::Region> region_of(const std::byte* data, size_t bytes);
  void review_windows_locked();
  void note(const Wire::Counts& finished);
  std::byte* receive_slot(uint64_t message) const;

  Wire& wire_;
  const size_t slot_bytes_;
  const Sendables& sendables_;
  Mapping slots_;  // for sending, then for receiving
  Wire::Region slots_region_;
  bool receives_late_ = false;
  bool needs_registering_ = false;
  Wire::Counts finished_;
  uint64_t sends_ = 0;
  uint64_t first_slots_send_ = 0;  // an idle link starts over, in the slot that is still in the cache
  uint64_t consumed_ = 0;
  std::byte* posted_ = nullptr;  // where a late receive goes
  Arrival arrival_{};

  std::mutex windows_mutex_;
  std::list<Window> windows_;
  uint64_t windows_edition_ = 0;
  std::atomic<bool> may_use_windows_{false};  // from a look-up until its send has finished
};

}  // namespace sennit::net
