#include <thread>

#include "gpusim/machine/memory/cache.h"

namespace gpusim {
namespace {

constexpr unsigned kLinesPinnedByPoll = 2;
// Under the strict model, a peer gets this long to misuse a flag before a later release makes up for it.
constexpr std::chrono::microseconds kExposure{1500};

}  // namespace

void Cache::note_poll(bool of_sibling) {
  has_polled_ = true;
  has_polled_sibling_ |= of_sibling;
  lines_to_pin_ = kLinesPinnedByPoll;
}

void Cache::note_signal() {
  signal_time_ = clocks_.tick();
  signalled_past_domain_ |= answers_for_domain_;
}

bool Cache::is_exposed() const {
  return signalled_past_domain_ || !torn_.empty() ||
         std::any_of(pending_.begin(), pending_.end(), [&](const Line* line) {
           for (unsigned i = 0; i < kGranules; ++i) {
             if (line->dirty[i] != 0 && line->owner[i].time <= signal_time_) return true;
           }
           return has_exposed_loads(*line);
         });
}

// Returns whether anything is left for a later release.
bool Cache::release_line(Line& line, unsigned warp, Mask lanes, Scope scope) {
  check_loads(line);
  drop_loads_handed_over(line);
  ByteSet published{};
  bool has_loads = false;
  for (unsigned i = 0; i < kGranules; ++i) {
    const Stamp owner = line.owner[i];
    if (line.dirty[i] != 0 &&
        (owner.bytes >= kAnyThread || clocks_.precedes_any(owner, warp, owner.bytes == kAnyLane ? kAllLanes : lanes))) {
      published[i] = line.dirty[i];
    }
    Stamp& reader = line.history[i].reader;
    if (reader.bytes != 0 && clocks_.precedes_any(reader, warp, lanes)) {
      if (scope == Scope::kSystem) {
        reader.bytes = 0;
      } else {
        if (line.read_for_gpu == 0) line.handovers = domain_->handovers;
        line.read_for_gpu |= 1U << i;
      }
    }
    has_loads |= reader.bytes != 0;
  }
  if (scope == Scope::kSystem) {
    write_back(line, published);
  } else if (!is_empty(published)) {
    domain_->hold(line.home, line.data, published);
    for (unsigned i = 0; i < kGranules; ++i) line.dirty[i] &= ~published[i];
    answers_for_domain_ = true;
  }
  return has_loads || !is_empty(line.dirty);
}

void Cache::release(unsigned warp, Mask lanes, Scope scope) {
  if (scope == Scope::kBlock) return;
  finish_tearing();
  if (is_strict_ && is_exposed()) std::this_thread::sleep_for(kExposure);
  has_released_ = true;
  if (scope == Scope::kSystem && answers_for_domain_) {
    domain_->settle_all();
    answers_for_domain_ = signalled_past_domain_ = false;
  }
  for (Line* const line : pending_) line->is_pending = release_line(*line, warp, lanes, scope);
  std::erase_if(pending_, [](const Line* line) { return !line->is_pending; });
}

void Cache::acquire(Scope scope, bool from_sibling) {
  if (scope == Scope::kBlock || (scope == Scope::kGpu && !from_sibling)) return;
  if (from_sibling) {
    ++domain_->handovers;
    answers_for_domain_ = true;
  }
  ++epoch_;
  for (Line& line : pinned_) {
    if (line.home != nullptr) refresh(line);
  }
}

void Cache::fence(unsigned warp, Mask lanes, Scope scope, Order order) {
  if (scope == Scope::kBlock) return;
  if (releases(order)) release(warp, lanes, scope);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  bool from_sibling = has_polled_sibling_;
  if (order == Order::kSequential) {
    // These fences pair with each other without a flag.
    const uint64_t before = domain_->sequential_fences++;
    from_sibling |= before != sequential_fences_;
    sequential_fences_ = before + 1;
  }
  if (!acquires(order)) return;
  acquire(scope, from_sibling);
  // What the fence has just acquired, it also releases.
  if (releases(order) && scope == Scope::kSystem && from_sibling) domain_->settle_all();
}

}  // namespace gpusim
