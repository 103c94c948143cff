#include "gpusim/machine/memory/spaces.h"

#include <utility>

#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/memory/route.h"

namespace gpusim {
namespace {

constexpr unsigned kWordBytes = Block::kSharedWordBytes;
constexpr uint32_t kVectorsPerTear = 8;

template <class F>
[[gnu::always_inline]] inline void for_routes(Warp& warp, Access& access, bool writes, F f) {
  warp.spin.note(access.addresses[first_lane(access.lanes)]);
  for (Mask left = access.lanes; left != 0;) {
    const Route part = route(warp, access, left, writes);
    left &= ~part.lanes;
    f(part);
  }
}

bool is_modelled(const Warp& warp) { return warp.block->grid().model != Model::kStrong; }
bool is_cached(const Warp& warp, const Route& part) { return part.space == Space::kGlobal && is_modelled(warp); }
bool is_audited(const Warp& warp) { return warp.block->grid().is_audited; }
bool is_audited(const Warp& warp, const Route& part) { return part.space == Space::kGlobal && is_audited(warp); }

// Calls `f` with the history of each word of shared memory that a lane touches, its bytes there, and their offset.
template <class F>
[[gnu::always_inline]] inline void for_words(Block& block, const std::byte* at, unsigned bytes, F f) {
  const auto offset = static_cast<size_t>(at - block.shared.data()->bytes);
  const unsigned touched = bytes >= kWordBytes ? (1U << kWordBytes) - 1 : ((1U << bytes) - 1) << offset % kWordBytes;
  for (unsigned done = 0; done < bytes; done += kWordBytes)
    f(block.shared_history[(offset + done) / kWordBytes], touched, done);
}

void load_plainly(Warp& warp, Access& access, const Route& part) {
  Block& block = *warp.block;
  const bool is_watched = part.space == Space::kShared && is_modelled(warp);
  with_size(access.bytes, [&](auto bytes) {
    for_lanes(part.lanes, [&](unsigned lane) { std::memcpy(access.data[lane], access.pointer(lane), bytes); });
    for_lanes(is_watched ? part.lanes : 0, [&](unsigned lane) {
      for_words(block, access.pointer(lane), bytes, [&](History& history, unsigned touched, unsigned) {
        history.note_read(block.clocks, access.thread(lane), touched);
      });
    });
  });
}

void store_plainly(Warp& warp, const Access& access, const Route& part) {
  Block& block = *warp.block;
  const bool is_watched = part.space == Space::kShared && is_modelled(warp);
  with_size(access.bytes, [&](auto bytes) {
    for_lanes(part.lanes, [&](unsigned lane) {
      std::byte* const at = access.pointer(lane);
      if (is_watched) {
        for_words(block, at, bytes, [&](History& history, unsigned touched, unsigned done) {
          const bool changes =
              std::memcmp(at + done, access.data[lane] + done, std::min<unsigned>(bytes, kWordBytes)) != 0;
          history.note_write(block.clocks, access.thread(lane), touched, changes);
        });
      }
      std::memcpy(at, access.data[lane], bytes);
    });
  });
}

void forget_in_shared(Warp& warp, const Route& part, const std::byte* at, unsigned bytes) {
  if (part.space != Space::kShared) return;
  for_words(*warp.block, at, bytes, [](History& history, unsigned touched, unsigned) { history.forget(touched); });
}

void release(Warp& warp, Mask lanes, Semantics semantics) {
  if (!releases(semantics.order) || !is_modelled(warp)) return;
  warp.block->cache.release(warp.index, lanes, semantics.scope);
  warp.block->clocks.release(warp.index);
  if (is_audited(warp)) warp.block->audit.release(warp.index, semantics.scope);
}

void acquire(Warp& warp, Semantics semantics, bool from_sibling) {
  if (!acquires(semantics.order) || !is_modelled(warp)) return;
  warp.block->cache.acquire(semantics.scope, from_sibling);
  warp.block->clocks.acquire(warp.index);
}

// A load at less than `.sys` scope that sees a store from outside the GPU races with it, though hardware may not mind.
void check_scope(Warp& warp, const std::byte* at, uint64_t value, unsigned lane) {
  const Block& block = *warp.block;
  const auto before = std::exchange(warp.narrow_poll, {at, value, block.cache.epoch()});
  if (before.at != at || before.value == value || before.epoch != block.cache.epoch()) return;
  if (block.grid().domain.is_flag_of_other(at, 0)) return;
  throw Violation{Fault::kRace, lane,
                  "it sees a store from another GPU, another process or the host, which needs .sys scope."};
}

// Returns whether another block of the domain may have stored what was read.
bool load_strongly(Warp& warp, Access& access, const Route& part, unsigned element_bytes, Scope scope) {
  Cache& cache = warp.block->cache;
  const bool cached = is_cached(warp, part);
  bool from_sibling = false;
  uint64_t seen = 0;
  for_lanes(part.lanes, [&](unsigned lane) {
    std::byte* const at = access.pointer(lane);
    if (cached) cache.before_strong(at, access.bytes);
    for (unsigned done = 0; done < access.bytes; done += element_bytes) {
      const uint64_t value = load_element(at + done, element_bytes);
      copy_element(access.data[lane] + done, reinterpret_cast<const std::byte*>(&value), element_bytes);
      seen = seen * 3 + value;
      from_sibling = from_sibling || (cached && cache.is_flag_of_sibling(at + done));
    }
    if (cached && scope != Scope::kSystem && lane == first_lane(part.lanes) &&
        warp.block->grid().model == Model::kStrict) {
      check_scope(warp, at, load_element(access.data[lane], element_bytes), lane);
    }
    if (cached) cache.after_strong(at, access.bytes, access.data[lane]);
  });
  warp.spin.note_poll(seen);
  if (cached) cache.note_poll(from_sibling);
  return from_sibling;
}

void store_strongly(Warp& warp, const Access& access, const Route& part, unsigned element_bytes, Scope scope) {
  Grid& grid = warp.block->grid();
  Cache& cache = warp.block->cache;
  const bool cached = is_cached(warp, part);
  const bool stays_in_domain = cached && grid.model == Model::kStrict && scope != Scope::kSystem;
  const unsigned elements = access.bytes / element_bytes;
  const bool tears = cached && elements > 1 && grid.random.below(kVectorsPerTear) == 0;
  const unsigned late = tears ? grid.random.below(elements) * element_bytes : access.bytes;
  for_lanes(part.lanes, [&](unsigned lane) {
    std::byte* const at = access.pointer(lane);
    forget_in_shared(warp, part, at, access.bytes);
    if (cached) cache.before_strong(at, access.bytes);
    for (unsigned done = 0; done < access.bytes; done += element_bytes) {
      const std::byte* const value = access.data[lane] + done;
      if (cached) cache.before_flag_store(at + done);
      if (stays_in_domain) {
        cache.store_in_domain(at + done, element_bytes, value);
      } else if (done == late) {
        cache.tear(*part.region, at + done, element_bytes, value);
      } else {
        copy_element(at + done, value, element_bytes);
      }
    }
    if (cached) cache.after_strong(at, access.bytes, access.data[lane]);
  });
  if (cached) cache.note_signal();
}

// An update that acquires and releases passes on what it has just acquired: `passed_on` holds that, if it matters.
template <class T>
uint64_t update_element(std::byte* at, const std::byte* operand_bytes, uint64_t second_operand, const Update& update,
                        Domain* passed_on, std::byte* result) {
  T operand, old = static_cast<T>(load_element(at, sizeof(T))), updated;
  std::memcpy(&operand, operand_bytes, sizeof operand);
  do {
    if (passed_on != nullptr) passed_on->settle_all();
    updated = static_cast<T>(update.apply(old, operand, second_operand));
  } while (
      !__atomic_compare_exchange_n(reinterpret_cast<T*>(at), &old, updated, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  std::memcpy(result, &updated, sizeof updated);
  return old;
}

bool update_strongly(Warp& warp, Access& access, const Route& part, unsigned element_bytes, Semantics semantics,
                     const Update& update) {
  Cache& cache = warp.block->cache;
  const bool cached = is_cached(warp, part);
  Domain* const passed_on = cached && semantics.order == Order::kAcquireRelease && semantics.scope == Scope::kSystem
                                ? &warp.block->grid().domain
                                : nullptr;
  const auto update_one = element_bytes == 8   ? update_element<uint64_t>
                          : element_bytes == 4 ? update_element<uint32_t>
                                               : update_element<uint16_t>;
  bool from_sibling = false;
  for_lanes(part.lanes, [&](unsigned lane) {
    std::byte* const at = access.pointer(lane);
    std::byte updated[kMostAccessBytes];
    forget_in_shared(warp, part, at, access.bytes);
    if (cached) cache.before_strong(at, access.bytes);
    for (unsigned done = 0; done < access.bytes; done += element_bytes) {
      if (cached) cache.before_flag_store(at + done);
      const uint64_t old = update_one(at + done, access.data[lane] + done, update.second_operands[lane], update,
                                      passed_on, updated + done);
      std::memcpy(access.data[lane] + done, &old, element_bytes);
      warp.spin.note_poll(old);
      from_sibling = from_sibling || (cached && cache.is_flag_of_sibling(at + done));
    }
    if (cached) cache.after_strong(at, access.bytes, updated);
  });
  if (cached) {
    cache.note_poll(from_sibling);
    cache.note_signal();
  }
  return from_sibling;
}

}  // namespace

const std::byte* look_up(Warp& warp, unsigned lane, uint64_t address, unsigned bytes) {
  Block& block = *warp.block;
  const std::span<const std::byte> parameters = block.grid().launch.parameters;
  const auto is_within = [&](uint64_t window, size_t size) {
    return address - window < size && address - window + bytes <= size;
  };
  if ((address & (bytes - 1)) != 0) return nullptr;
  warp.spin.note(address);
  if (is_within(kParamWindow, parameters.size())) return &parameters[address - kParamWindow];
  if (!is_within(kSharedWindow, block.grid().shared_bytes)) return nullptr;
  const std::byte* const at = block.shared.data()->bytes + (address - kSharedWindow);
  if (is_modelled(warp)) {
    for_words(block, at, bytes, [&](History& history, unsigned touched, unsigned) {
      history.note_read(block.clocks, warp.index * kLanes + lane, touched);
    });
  }
  return at;
}

void load(Warp& warp, Access& access, unsigned element_bytes, Semantics semantics) {
  Block& block = *warp.block;
  const bool is_strong = semantics.order != Order::kWeak;
  const uint64_t first_address = access.addresses[first_lane(access.lanes)];
  bool from_sibling = false;
  for_routes(warp, access, false, [&](const Route& part) {
    if (is_strong && (part.space == Space::kGlobal || part.space == Space::kShared)) {
      if (is_cached(warp, part) && !block.cache.has_polled()) block.prepare_for_first_poll(first_address);
      from_sibling |= load_strongly(warp, access, part, element_bytes, semantics.scope);
    } else if (is_cached(warp, part)) {
      block.cache.load(*part.region, access, part.lanes);
    } else {
      load_plainly(warp, access, part);
    }
    if (is_audited(warp, part)) block.audit.read(*part.region, access, part.lanes, semantics);
  });
  acquire(warp, semantics, from_sibling);
}

void store(Warp& warp, Access& access, unsigned element_bytes, Semantics semantics) {
  release(warp, access.lanes, semantics);
  for_routes(warp, access, true, [&](const Route& part) {
    if (is_audited(warp, part)) warp.block->audit.write(*part.region, access, part.lanes, semantics);
    if (semantics.order != Order::kWeak) {
      store_strongly(warp, access, part, element_bytes, semantics.scope);
    } else if (is_cached(warp, part)) {
      warp.block->cache.store(*part.region, access, part.lanes);
    } else {
      store_plainly(warp, access, part);
    }
  });
}

void read_modify_write(Warp& warp, Access& access, unsigned element_bytes, Semantics semantics, const Update& update) {
  if (acquires(semantics.order)) warp.block->clocks.acquire(warp.index);
  release(warp, access.lanes, semantics);
  bool from_sibling = false;
  for_routes(warp, access, true, [&](const Route& part) {
    const bool is_possible = part.region == nullptr || part.region->has_atomics ||
                             (part.region->is_on_host && semantics.scope != Scope::kSystem);
    if (part.space == Space::kLocal || !is_possible) {
      throw Violation{Fault::kIllegalInstruction, first_lane(part.lanes),
                      "this GPU has no atomic operations on that memory. Use loads and stores."};
    }
    if (is_audited(warp, part)) warp.block->audit.write(*part.region, access, part.lanes, semantics);
    from_sibling |= update_strongly(warp, access, part, element_bytes, semantics, update);
    if (is_audited(warp, part)) warp.block->audit.read(*part.region, access, part.lanes, semantics);
  });
  acquire(warp, semantics, from_sibling);
}

void fence(Warp& warp, Mask lanes, Semantics semantics) {
  if (!is_modelled(warp)) return std::atomic_thread_fence(std::memory_order_seq_cst);
  Block& block = *warp.block;
  if (acquires(semantics.order)) block.clocks.acquire(warp.index);
  block.cache.fence(warp.index, lanes, semantics.scope, semantics.order);
  if (releases(semantics.order)) block.clocks.release(warp.index);
  if (is_audited(warp) && acquires(semantics.order)) block.audit.acquire(warp.index, semantics.scope);
  if (is_audited(warp) && releases(semantics.order)) block.audit.release(warp.index, semantics.scope);
}

}  // namespace gpusim
