#include "transport/net/host_link.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace sennit::net {

static_assert(kDepth == kFarLinkDepth);

namespace {

bool holds(const std::byte* start, size_t length, const std::byte* data, size_t bytes) {
  const size_t offset = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(start);
  return offset <= length && bytes <= length - offset;
}

}  // namespace

void Sendables::add(const std::byte* start, size_t bytes) {
  const std::lock_guard lock(mutex_);
  ranges_.push_back({start, bytes, edition_});
  ++edition_;
}

void Sendables::remove(const std::byte* start, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(ranges_, [&](auto& one) { return one.start == start && one.bytes == bytes; });
  if (found != ranges_.end()) ranges_.erase(found);
  ++edition_;
}

std::vector<Sendables::Range> Sendables::list() const {
  const std::lock_guard lock(mutex_);
  return ranges_;
}

HostLink::HostLink(Wire& wire, int peer, size_t slot_bytes, const Sendables& sendables)
    : wire_(wire), slot_bytes_(slot_bytes), sendables_(sendables) {
  rank = peer;
}

void HostLink::prepare() {
  transport = wire_.transport().name.c_str();
  receives_late_ = wire_.transport().has(SENNIT_TRANSPORT_RECEIVES_LATE);
  needs_registering_ = wire_.transport().table.register_memory != nullptr;
  slots_ = Mapping::private_memory(bytes_for(slot_bytes_));
  slots_region_ = wire_.enrol(host_memory(slots_.data(), slots_.size()));
  for (uint64_t i = 0; i < kDepth && !receives_late_; ++i) wire_.receive(receive_slot(i), slot_bytes_, slots_region_);
}

size_t HostLink::memory_bytes() const { return wire_.is_open() ? bytes_for(slot_bytes_) : 0; }

std::byte* HostLink::receive_slot(uint64_t message) const {
  return slots_.data() + (kDepth + (receives_late_ ? 0 : message % kDepth)) * slot_bytes_;
}

void HostLink::note(const Wire::Counts& finished) {
  finished_ = finished;
  if (finished.sent < sends_) return;
  first_slots_send_ = sends_;
  if (needs_registering_ && may_use_windows_.exchange(false)) review_windows();
}

bool HostLink::has_room() {
  if (!wire_.is_open()) return false;
  if (sends_ - finished_.sent == kDepth) note(wire_.poll());
  return sends_ - finished_.sent < kDepth;
}

std::byte* HostLink::slot() { return slots_.data() + (sends_ - first_slots_send_) % kDepth * slot_bytes_; }

void HostLink::send(uint64_t signature, const std::byte* data, size_t bytes) {
  const Wire::Region region = region_of(data, bytes).value();
  ++sends_;
  note(wire_.send(signature, data, bytes, region));
}

bool HostLink::is_flushed() {
  if (finished_.sent < sends_) note(wire_.poll());
  return finished_.sent == sends_;
}

const FarLink::Arrival* HostLink::arrival(std::byte* place, size_t bytes) {
  if (!wire_.is_open()) return nullptr;
  if (receives_late_ && posted_ == nullptr) {
    const bool is_direct = place != nullptr && !needs_registering_;
    posted_ = is_direct ? place : receive_slot(0);
    note(wire_.receive(posted_, is_direct ? bytes : slot_bytes_, slots_region_));
  }
  if (finished_.received == consumed_) note(wire_.poll());
  if (finished_.received == consumed_) return nullptr;
  const sennit_transport_arrival arrived = wire_.arrival(consumed_);
  arrival_ = {arrived.tag, arrived.bytes, receives_late_ ? posted_ : receive_slot(consumed_)};
  return &arrival_;
}

void HostLink::consume() {
  posted_ = nullptr;
  if (!receives_late_) note(wire_.receive(receive_slot(consumed_), slot_bytes_, slots_region_));
  ++consumed_;
}

void HostLink::join(Vigil& vigil) {
  wire_.is_open() ? wire_.join(vigil) : vigil.look_again_within(Vigil::kWithoutADescriptor);
}

// A window is registered with a link when that first sends from it.
std::optional<Wire::Region> HostLink::region_of(const std::byte* data, size_t bytes) {
  if (!needs_registering_ || holds(slots_.data(), slots_.size(), data, bytes)) return slots_region_;
  const std::lock_guard lock(windows_mutex_);
  review_windows_locked();
  for (Window& window : windows_) {
    if (!holds(window.range.start, window.range.bytes, data, bytes)) continue;
    try {
      if (!std::exchange(window.is_tried, true)) {
        window.region = wire_.enrol(host_memory(window.range.start, window.range.bytes));
      }
    } catch (const Error& error) {
      log(LogLevel::kWarn, "{} copies a window's data, since it {}", transport, error.what());
    }
    if (window.region) may_use_windows_ = true;
    return window.region;
  }
  return std::nullopt;
}

void HostLink::review_windows() {
  const std::lock_guard lock(windows_mutex_);
  review_windows_locked();
}

void HostLink::review_windows_locked() {
  const uint64_t edition = sendables_.edition();
  if (edition == windows_edition_ || may_use_windows_) return;
  windows_edition_ = edition;
  std::vector<Sendables::Range> ranges = sendables_.list();
  windows_.remove_if([&](const Window& window) {
    if (std::erase_if(ranges, [&](auto& range) { return range.number == window.range.number; }) != 0) return false;
    if (window.region) wire_.forget(*window.region);
    return true;
  });
  for (const Sendables::Range& range : ranges) windows_.push_back({range});
}

}  // namespace sennit::net
