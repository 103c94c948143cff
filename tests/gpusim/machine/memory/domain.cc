#include "gpusim/machine/memory/domain.h"

#include <map>

namespace gpusim {

Domain& Domain::of(uint64_t scope_id) {
  struct Registry {
    std::mutex mutex;
    std::map<uint64_t, Domain> domains;
  };
  static auto* const registry = new Registry;  // grids may still run while the process exits
  const std::lock_guard lock(registry->mutex);
  return registry->domains[scope_id];
}

void Domain::enter() {
  const std::lock_guard lock(mutex_);
  if (grids_++ != 0) return;
  oldest_block_ = next_block_.load();
  sequential_fences = 0;
}

void Domain::leave() {
  const std::lock_guard lock(mutex_);
  --grids_;
}

void Domain::write_out(size_t slot, ByteSet bytes) {
  Held& held = held_[slot];
  for (unsigned i = 0; i < kGranules; ++i) {
    bytes[i] &= held.bytes[i];
    held.bytes[i] &= ~bytes[i];
  }
  copy_bytes(homes_[slot], held.data, bytes);
  if (is_empty(held.bytes)) homes_[slot].store(nullptr, std::memory_order_release);
}

void Domain::hold(std::byte* home, const std::byte* line, const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  const size_t slot = slot_of(home, kLines);
  Held& held = held_[slot];
  if (homes_[slot] != home && homes_[slot] != nullptr) write_out(slot, held.bytes);
  copy_bytes(held.data, line, bytes);
  for (unsigned i = 0; i < kGranules; ++i) held.bytes[i] |= bytes[i];
  homes_[slot].store(home, std::memory_order_release);
  if (!held.is_listed) listed_.push_back(slot);
  held.is_listed = true;
}

void Domain::fetch(const std::byte* home, unsigned begin, unsigned end, std::byte* line) {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (holds(home)) lock.lock();
  if (end - begin == kLineBytes) {
    std::memcpy(line, home, kLineBytes);
  } else {
    std::memcpy(line + begin, home + begin, end - begin);
  }
  if (lock.owns_lock() && holds(home)) {
    const Held& held = held_[slot_of(home, kLines)];
    copy_bytes(line, held.data, held.bytes);
  }
}

void Domain::settle(std::byte* home, const ByteSet& bytes) {
  if (!holds(home)) return;
  const std::lock_guard lock(mutex_);
  if (holds(home)) write_out(slot_of(home, kLines), bytes);
}

void Domain::settle_all() {
  const std::lock_guard lock(mutex_);
  for (const size_t slot : listed_) {
    if (homes_[slot] != nullptr) write_out(slot, held_[slot].bytes);
    held_[slot].is_listed = false;
  }
  listed_.clear();
}

void Domain::note_flag(const std::byte* at, uint64_t block) {
  std::atomic<uint64_t>& entry = flags_[flag_slot(at)];
  for (uint64_t old = entry;;) {
    const uint64_t wanted = old / 2 < oldest_block_ ? 2 * block : old / 2 == block ? old : old | 1;
    if (wanted == old || entry.compare_exchange_weak(old, wanted)) return;
  }
}

bool Domain::is_flag_of_other(const std::byte* at, uint64_t block) const {
  const uint64_t entry = flags_[flag_slot(at)];
  return entry / 2 >= oldest_block_ && entry != 2 * block;
}

}  // namespace gpusim
