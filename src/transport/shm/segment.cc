#include "transport/shm/segment.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "base/error.h"

namespace sennit::shm {
namespace {

// A slot, a chunk of the input and one of the output fit the level 2 cache together. With many ranks slots shrink, so
// that a rank's half of a link to every peer on two channels stays within the budget.
constexpr size_t kLargestSlot = 64 << 10, kSmallestSlot = 8 << 10, kBudgetBytes = 16 << 20;

size_t pairs_among(size_t rank_count) { return rank_count * (rank_count - 1) / 2; }
size_t cells_bytes() { return round_up(sizeof(LinkMemory), page_size()); }

void reserve(std::byte* start, size_t bytes) {
  if (const int error = reserve_pages(start, bytes)) {
    throw Error(SENNIT_ERROR_SYSTEM, describe_system_error("reserve shared memory", error));
  }
}

}  // namespace

size_t Segment::Layout::slot_bytes_for(int rank_count) {
  return std::clamp(std::bit_floor(kBudgetBytes / (kSlotCount * static_cast<size_t>(rank_count))), kSmallestSlot,
                    kLargestSlot);
}

Segment::Layout::Layout(int rank_count, size_t wanted_front_bytes, size_t wanted_slot_bytes)
    : front_bytes(round_up(wanted_front_bytes, page_size())),
      slot_bytes(wanted_slot_bytes),
      link_bytes(cells_bytes() + kSlotCount * slot_bytes),
      outbox_bytes(kOutboxSlots * slot_bytes),
      links_offset(front_bytes + rank_count * outbox_bytes),
      total_bytes(links_offset + pairs_among(rank_count) * kChannelCount * link_bytes) {}

std::shared_ptr<Segment> Segment::attach(const Token& name, const Layout& layout,
                                         const std::function<const Descriptor&()>& open) {
  struct Attached {
    std::mutex mutex;
    std::map<Token, std::weak_ptr<Segment>> segments;
  };
  Attached& attached = per_process<Attached>();
  std::unique_lock lock(attached.mutex);
  std::erase_if(attached.segments, [](const auto& entry) { return entry.second.expired(); });
  if (auto segment = attached.segments[name].lock()) return segment;
  lock.unlock();  // `open` may wait for another process
  auto fresh = std::make_shared<Segment>(layout, open());
  lock.lock();
  if (auto segment = attached.segments[name].lock()) return segment;
  attached.segments[name] = fresh;
  return fresh;
}

Segment::Segment(const Layout& layout, const Descriptor& file)
    : layout_(layout), mapping_(file, 0, layout.total_bytes) {
  mapping_.hide();
  reserve(front(), layout.front_bytes);
}

std::unique_ptr<Link> Segment::connect(int place, int peer_place, Peer& peer, int channel) const {
  const size_t pair = pairs_among(std::max(place, peer_place)) + std::min(place, peer_place);
  std::byte* start = front() + layout_.links_offset + (pair * kChannelCount + channel) * layout_.link_bytes;
  reserve(start, sizeof(LinkMemory));
  return std::make_unique<Link>(peer, *reinterpret_cast<LinkMemory*>(start), start + cells_bytes(), layout_.slot_bytes,
                                place > peer_place);
}

std::unique_ptr<Outbox> Segment::open_outbox(int rank, int peers) const {
  const size_t offset = layout_.front_bytes + rank * layout_.outbox_bytes;
  return std::make_unique<Outbox>(front() + offset, Address{Address::kSegment, offset}, layout_.slot_bytes, peers);
}

}  // namespace sennit::shm
