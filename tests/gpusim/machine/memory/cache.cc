// Lines, and the accesses that use them. cache_ordering.cc has releases and acquires.
#include "gpusim/machine/memory/cache.h"

namespace gpusim {
namespace {

uint64_t device_address(const Region& region, const std::byte* at) {
  return region.begin + (reinterpret_cast<uint64_t>(at) - reinterpret_cast<uint64_t>(region.bytes));
}

}  // namespace

void Cache::begin(Domain& domain, Habits& habits, bool is_strict) {
  domain_ = &domain;
  habits_ = &habits;
  is_strict_ = is_strict;
  id_ = domain.new_block_id();
  sequential_fences_ = signal_time_ = lines_to_pin_ = 0;
  has_polled_ = has_polled_sibling_ = has_released_ = answers_for_domain_ = signalled_past_domain_ = false;
}

void Cache::end() {
  for (Line* const line : used_) {
    write_back(*line, line->dirty);
    line->home = nullptr;
    line->is_pending = false;
  }
  used_.clear();
  pending_.clear();
  torn_.clear();
}

void Cache::write_back(Line& line, ByteSet bytes) {
  if (is_empty(bytes)) return;
  domain_->settle(line.home, bytes);
  copy_bytes(line.home, line.data, bytes);
  for (unsigned i = 0; i < kGranules; ++i) line.dirty[i] &= ~bytes[i];
}

void Cache::fill(Line& line, const Region& region, std::byte* home) {
  if (line.home == nullptr) {
    used_.push_back(&line);
  } else if (line.is_pending) {
    check_loads(line);
    write_back(line, line.dirty);
  }
  const auto first = reinterpret_cast<intptr_t>(region.bytes) - reinterpret_cast<intptr_t>(home);
  line.home = home;
  line.region = &region;
  line.begin = static_cast<uint8_t>(std::max<intptr_t>(first, 0));
  line.end =
      static_cast<uint8_t>(std::min<intptr_t>(first + static_cast<intptr_t>(region.end - region.begin), kLineBytes));
  line.fetched = epoch_;
  line.read_for_gpu = 0;
  line.history = {};
  domain_->fetch(home, line.begin, line.end, line.data);
}

void Cache::refresh(Line& line) {
  line.fetched = epoch_;
  if (!line.is_pending) return domain_->fetch(line.home, line.begin, line.end, line.data);
  alignas(kGranuleBytes) std::byte current[kLineBytes] = {};
  domain_->fetch(line.home, line.begin, line.end, current);
  copy_bytes(current, line.data, line.dirty);
  compare_loads(line, current);
  std::memcpy(line.data, current, kLineBytes);
}

Cache::Line& Cache::line_for(const Region& region, std::byte* home, bool pins) {
  Line* line = find(home);
  if (line == nullptr) {
    line = pins ? &pinned_[slot_of(home, kPinnedLines)] : &lines_[slot_of(home, kLines)];
    fill(*line, region, home);
  } else if (line->region != &region) {
    fill(*line, region, home);
  } else if (line->fetched != epoch_) {
    refresh(*line);
  }
  if (!line->is_pending) pending_.push_back(line);
  line->is_pending = true;
  return *line;
}

void Cache::pin(const Region& region, uint64_t address) {
  std::byte* const home = home_of(region.bytes + (address - region.begin));
  if (find(home) == nullptr) fill(pinned_[slot_of(home, kPinnedLines)], region, home);
}

void Cache::load(const Region& region, Access& access, Mask lanes) {
  // What is read first after a poll is likely a message.
  if (lines_to_pin_ != 0 && find(home_of(access.pointer(first_lane(lanes)))) == nullptr) {
    --lines_to_pin_;
    const std::byte* const at = access.pointer(first_lane(lanes));
    line_for(region, home_of(at), true);
    (*habits_)[slot_of(home_of(at), kPinnedLines)] = device_address(region, at);
  }
  with_size(access.bytes, [&](auto bytes) {
    Line* line = nullptr;
    for_lanes(lanes, [&](unsigned lane) {
      const std::byte* const at = access.pointer(lane);
      if (line == nullptr || line->home != home_of(at)) line = &line_for(region, home_of(at), false);
      line->history[granule_of(at)].note_read(clocks_, access.thread(lane), bytes_at(at, bytes));
      if (line->read_for_gpu != 0) line->read_for_gpu &= ~(1U << granule_of(at));
      std::memcpy(access.data[lane], line->data + offset_of(at), bytes);
    });
  });
}

inline void Cache::mark_dirty(Line& line, unsigned granule, uint16_t bytes, unsigned thread) {
  Stamp& owner = line.owner[granule];
  if (line.dirty[granule] == 0) {
    owner = {clocks_.now(), static_cast<uint16_t>(thread), 0};
  } else if (owner.thread != thread) {
    owner.bytes |= owner.thread / kLanes == thread / kLanes ? kAnyLane : kAnyThread;
  }
  line.dirty[granule] |= bytes;
}

void Cache::store(const Region& region, const Access& access, Mask lanes) {
  with_size(access.bytes, [&](auto bytes) {
    Line* line = nullptr;
    for_lanes(lanes, [&](unsigned lane) {
      const std::byte* const at = access.pointer(lane);
      if (line == nullptr || line->home != home_of(at)) line = &line_for(region, home_of(at), false);
      std::byte* const cached = line->data + offset_of(at);
      const uint16_t touched = bytes_at(at, bytes);
      History& history = line->history[granule_of(at)];
      history.note_write(clocks_, access.thread(lane), touched, std::memcmp(cached, access.data[lane], bytes) != 0);
      history.reader.bytes &= ~touched;
      mark_dirty(*line, granule_of(at), touched, access.thread(lane));
      std::memcpy(cached, access.data[lane], bytes);
    });
  });
}

void Cache::settle(Line* line, std::byte* at, unsigned bytes) {
  ByteSet touched{};
  touched[granule_of(at)] = bytes_at(at, bytes);
  domain_->settle(home_of(at), touched);
  if (line == nullptr) return;
  touched[granule_of(at)] &= line->dirty[granule_of(at)];
  write_back(*line, touched);
}

void Cache::tear(const Region& region, std::byte* at, unsigned bytes, const std::byte* value) {
  Line& line = line_for(region, home_of(at), false);
  mark_dirty(line, granule_of(at), bytes_at(at, bytes), 0);
  line.owner[granule_of(at)].bytes |= kAnyThread;
  after_strong(at, bytes, value);
  torn_.emplace_back(at, bytes);
}

void Cache::finish_tearing() {
  for (const auto& [at, bytes] : torn_) {
    if (Line* const line = find(home_of(at))) settle(line, at, bytes);
  }
  torn_.clear();
}

void Cache::store_in_domain(std::byte* at, unsigned bytes, const std::byte* value) {
  alignas(kGranuleBytes) std::byte line[kLineBytes];
  std::memcpy(line + offset_of(at), value, bytes);
  ByteSet touched{};
  touched[granule_of(at)] = bytes_at(at, bytes);
  domain_->hold(home_of(at), line, touched);
  answers_for_domain_ = true;
}

void Cache::age(Random& random) {
  ++epoch_;
  for (Line* const line : pending_) {
    if (random.below(2) == 0) write_back(*line, line->dirty);
  }
}

// ---- Loads that no release covers ----

bool Cache::has_exposed_loads(const Line& line) const {
  bool found = false;
  for (const History& history : line.history) found |= history.reader.bytes != 0 && history.reader.time <= signal_time_;
  return found;
}

void Cache::drop_loads_handed_over(Line& line) {
  if (line.read_for_gpu == 0 || line.handovers == domain_->handovers) return;
  for (unsigned i = 0; i < kGranules; ++i) {
    if ((line.read_for_gpu >> i & 1) != 0) line.history[i].reader.bytes = 0;
  }
  line.read_for_gpu = 0;
}

void Cache::compare_loads(Line& line, const std::byte* current) {
  if (std::memcmp(current + line.begin, line.data + line.begin, line.end - line.begin) == 0) return;
  drop_loads_handed_over(line);  // only now, for a handover comes before the stores that it permits
  for (unsigned at = line.begin; at < line.end; ++at) {
    Stamp& reader = line.history[at / kGranuleBytes].reader;
    const unsigned bit = 1U << at % kGranuleBytes;
    if (current[at] == line.data[at] || (reader.bytes & bit) == 0) continue;
    reader.bytes &= ~bit;
    if (reader.time > signal_time_) continue;
    throw Violation{Fault::kRace, 0,
                    "thread " + std::to_string(reader.thread) + " read " +
                        hex(device_address(*line.region, line.home + at)) +
                        " with a weak load, and someone else has changed it. Either no acquire came before that load, "
                        "or the block then stored a flag with no release of enough scope after it."};
  }
}

void Cache::check_loads(Line& line) {
  if (!has_exposed_loads(line)) return;
  alignas(kGranuleBytes) std::byte current[kLineBytes];
  domain_->fetch(line.home, line.begin, line.end, current);
  copy_bytes(current, line.data, line.dirty);
  compare_loads(line, current);
}

void Cache::check_loads() {
  for (Line* const line : pending_) check_loads(*line);
}

}  // namespace gpusim
