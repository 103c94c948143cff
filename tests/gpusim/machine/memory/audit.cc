#include "gpusim/machine/memory/audit.h"

#include <mutex>
#include <unordered_map>
#include <utility>

namespace gpusim {
namespace {

constexpr uint64_t kSpanBytes = 64;

void merge(Audit::Times& to, const Audit::Times& from) {
  if (to.size() < from.size()) to.resize(from.size());
  for (size_t i = 0; i < from.size(); ++i) to[i] = std::max(to[i], from[i]);
}

}  // namespace

// A block's accesses of one kind, at one time, to one span.
struct Audit::Record {
  uint64_t bytes;  // a bit for each
  uint64_t scope_id;
  uint32_t block, time;
  bool writes, is_strong, is_system;

  bool is_like(const Record& other) const {
    return block == other.block && writes == other.writes && is_strong == other.is_strong &&
           is_system == other.is_system;
  }
  std::string describe() const {
    return std::string(!is_strong ? "weak" : is_system ? ".sys" : ".gpu") + (writes ? " store" : " load");
  }
};

struct Audit::Stream {
  Times before_grid, ended;
  std::unordered_map<uint64_t, uint32_t> index_of_block;
};

struct Audit::Shadow {
  // Every release through a word stays with it, whatever is stored there later.
  struct Flag {
    uint64_t scope_id = 0;
    Scoped released;
  };

  std::mutex mutex;
  uint32_t blocks = 0;
  std::unordered_map<uint64_t, Stream> streams;
  std::unordered_map<uint64_t, std::vector<Record>> spans;
  std::unordered_map<const std::byte*, Flag> flags;
};

Audit::Shadow& Audit::shadow() {
  static auto* const shadow = new Shadow;  // grids may still run while the process exits
  return *shadow;
}

void Audit::begin_grid(const Launch& launch) {
  const std::lock_guard lock(shadow().mutex);
  Stream& stream = shadow().streams[launch.stream_id];
  stream.before_grid = stream.ended;
}

void Audit::begin(const Launch& launch, uint64_t block_number) {
  const std::lock_guard lock(shadow().mutex);
  Stream& stream = shadow().streams[launch.stream_id];
  const auto [entry, is_new] = stream.index_of_block.try_emplace(block_number, shadow().blocks);
  if (is_new) ++shadow().blocks;
  released_ = observed_ = {};
  lone_stores_ = {};
  stream_ = &stream;
  scope_id_ = launch.scope_id;
  self_ = entry->second;
  known_ = stream.before_grid;
  known_.resize(shadow().blocks);
  ++known_[self_];
}

void Audit::end() {
  const std::lock_guard lock(shadow().mutex);
  merge(stream_->ended, known_);
}

void Audit::read(const Region& region, const Access& access, Mask lanes, Semantics semantics) {
  note(region, access, lanes, semantics, false);
}
void Audit::write(const Region& region, const Access& access, Mask lanes, Semantics semantics) {
  note(region, access, lanes, semantics, true);
}

void Audit::release(unsigned warp, Scope scope) {
  if (scope == Scope::kBlock) return;
  released_[warp].gpu = known_;
  if (scope == Scope::kSystem) released_[warp].system = known_;
  ++known_[self_];
}

void Audit::acquire(unsigned warp, Scope scope) {
  if (scope == Scope::kBlock) return;
  merge(known_, observed_[warp].gpu);
  if (scope == Scope::kSystem) merge(known_, observed_[warp].system);
}

bool Audit::races(const Record& earlier, const Record& mine) const {
  if ((earlier.bytes & mine.bytes) == 0 || !(earlier.writes || mine.writes)) return false;
  if (earlier.block < known_.size() && earlier.time <= known_[earlier.block]) return false;
  // A relaxed load that has seen a strong store orders it before this one, and which loads saw it is not kept.
  if (earlier.is_strong && earlier.writes && !mine.is_strong && mine.writes) return false;
  const bool share_scope = earlier.scope_id == mine.scope_id || (earlier.is_system && mine.is_system);
  return !(earlier.is_strong && mine.is_strong && share_scope);
}

void Audit::add(Record mine, uint64_t at, unsigned bytes, unsigned lane) {
  mine.bytes = ((uint64_t{1} << bytes) - 1) << at % kSpanBytes;
  std::vector<Record>& records = shadow().spans[at / kSpanBytes];
  for (Record& earlier : records) {
    if (races(earlier, mine)) {
      throw Violation{Fault::kRace, lane,
                      "its " + mine.describe() + " races with a " + earlier.describe() +
                          " by another block. Order them with a release and an acquire, or make both strong, at a "
                          "scope that covers both blocks."};
    }
    if (earlier.is_like(mine) || (mine.writes && !mine.is_strong)) earlier.bytes &= ~mine.bytes;
  }
  std::erase_if(records, [](const Record& record) { return record.bytes == 0; });
  if (!records.empty() && records.back().is_like(mine) && records.back().time == mine.time) {
    records.back().bytes |= mine.bytes;
  } else {
    records.push_back(mine);
  }
}

void Audit::store_flag(const std::byte* at, unsigned warp) {
  Shadow::Flag& flag = shadow().flags[at];
  flag.scope_id = scope_id_;
  merge(flag.released.gpu, released_[warp].gpu);
  merge(flag.released.system, released_[warp].system);
}

void Audit::load_flag(const std::byte* at, unsigned warp, Semantics semantics) {
  const auto found = shadow().flags.find(at);
  if (found == shadow().flags.end()) return;
  const Shadow::Flag& flag = found->second;
  const bool acquires_now = acquires(semantics.order) && semantics.scope != Scope::kBlock;
  if (flag.scope_id == scope_id_) merge(acquires_now ? known_ : observed_[warp].gpu, flag.released.gpu);
  merge(acquires_now && semantics.scope == Scope::kSystem ? known_ : observed_[warp].system, flag.released.system);
}

void Audit::forget_shared_stores(unsigned warp) {
  std::vector<LoneStore>& stores = lone_stores_[warp];
  const auto is_lone = [&](const LoneStore& store) { return !clocks_.has_heard(warp, warp, store.block_time); };
  stores.erase(stores.begin(), std::ranges::find_if(stores, is_lone));
}

void Audit::note(const Region& region, const Access& access, Mask lanes, Semantics semantics, bool writes) {
  const bool is_strong = semantics.order != Order::kWeak, is_system = is_strong && semantics.scope == Scope::kSystem;
  if (is_strong && !is_system && !region.is_local) {
    throw Violation{Fault::kRace, first_lane(lanes), "a flag in the host's or a peer's memory needs .sys scope."};
  }
  const unsigned warp = access.warp;
  const Record mine{0, scope_id_, self_, known_[self_], writes, is_strong, is_system};
  const bool publishes = writes && is_strong && !released_[warp].gpu.empty();
  const std::lock_guard lock(shadow().mutex);
  if (writes) forget_shared_stores(warp);
  if (publishes) {
    // What other lanes stored counts as stored now, after the release.
    const Record late{0, scope_id_, self_, known_[self_], true, false, false};
    for (const LoneStore& store : std::exchange(lone_stores_[warp], {})) {
      if ((lanes >> store.lane & 1) == 0) add(late, store.at, store.bytes, store.lane);
    }
  }
  uint64_t previous = 0;
  for_lanes(lanes, [&](unsigned lane) {
    const uint64_t at = access.addresses[lane];
    if (std::exchange(previous, at) == at) return;
    add(mine, at, access.bytes, lane);
    if (publishes) store_flag(access.pointer(lane), warp);
    if (is_strong && !writes) load_flag(access.pointer(lane), warp, semantics);
    if (!is_strong && writes) lone_stores_[warp].push_back({at, access.bytes, lane, clocks_.now()});
  });
}

}  // namespace gpusim
