// A block's view of global memory under the weak model: a cache that is as lazy as PTX allows.
//
// Weak stores stay in it until a release that is ordered after them; weak loads see what it fetched until an acquire.
// Strong accesses go to memory at once, so they overtake. It also remembers the weak loads that no release has covered:
// if their bytes change, whoever wrote them cannot have been ordered after the load.
#pragma once

#include "gpusim/machine/memory/clocks.h"
#include "gpusim/machine/memory/domain.h"
#include "gpusim/machine/memory/regions.h"
#include "gpusim/machine/random.h"

namespace gpusim {

class Cache {
 public:
  static constexpr size_t kPinnedLines = 64;
  // Device addresses at which a block found messages. They outlive the launch, for links reuse their buffers.
  using Habits = std::array<uint64_t, kPinnedLines>;

  explicit Cache(Clocks& clocks) : clocks_(clocks) {}
  void begin(Domain& domain, Habits& habits, bool is_strict);
  // Writes everything back.
  void end();

  // ---- Weak accesses, within one region ----
  void load(const Region& region, Access& access, Mask lanes);
  void store(const Region& region, const Access& access, Mask lanes);
  // Fetches a line now and again at each acquire, which makes it as stale as it can be.
  void pin(const Region& region, uint64_t address);

  // ---- Strong accesses: the caller goes to memory between `before` and `after` ----
  void before_strong(std::byte* at, unsigned bytes) {
    if (Line* const line = find(home_of(at)); line != nullptr || domain_->holds(home_of(at))) settle(line, at, bytes);
  }
  void after_strong(const std::byte* at, unsigned bytes, const std::byte* value) {
    if (Line* const line = find(home_of(at))) {
      std::memcpy(line->data + offset_of(at), value, bytes);
      line->history[granule_of(at)].forget(bytes_at(at, bytes));
    }
  }
  void before_flag_store(const std::byte* at) {
    if (has_released_ || is_strict_) domain_->note_flag(at, id_);
  }
  bool is_flag_of_sibling(const std::byte* at) const { return domain_->is_flag_of_other(at, id_); }
  // Once for each instruction.
  void note_poll(bool of_sibling);
  void note_signal();
  // Keeps part of a strong vector store back until `finish_tearing`.
  void tear(const Region& region, std::byte* at, unsigned bytes, const std::byte* value);
  void finish_tearing();
  // A strong store that only this GPU sees.
  void store_in_domain(std::byte* at, unsigned bytes, const std::byte* value);

  // ---- Ordering ----
  void release(unsigned warp, Mask lanes, Scope scope);
  void acquire(Scope scope, bool from_sibling);
  void fence(unsigned warp, Mask lanes, Scope scope, Order order);
  // Time has passed: some stores land, and loads see what is new.
  void age(Random& random);

  uint64_t epoch() const { return epoch_; }  // changes with each acquire that has an effect
  bool answers_for_domain() const { return answers_for_domain_; }
  bool has_polled() const { return has_polled_; }
  // Whether it has signalled since some access that it has not released. Then a peer could expose a mistake.
  bool is_exposed() const;
  // Throws if bytes have changed that were read before a signal that did not release them.
  void check_loads();

 private:
  static constexpr size_t kLines = 512;
  static constexpr uint16_t kAnyLane = 1, kAnyThread = 2;

  struct Line {
    alignas(kGranuleBytes) std::byte data[kLineBytes];
    std::byte* home = nullptr;
    const Region* region = nullptr;
    ByteSet dirty{};
    uint64_t fetched = 0;    // the epoch
    uint64_t handovers = 0;  // of the domain, when `read_for_gpu` was set
    uint8_t begin = 0, end = 0;
    uint8_t read_for_gpu = 0;  // granules whose loads a release has covered, but only at `.gpu` scope
    bool is_pending = false;
    std::array<History, kGranules> history;
    // The first store to each granule that is not yet released. `bytes` says how many threads have stored since.
    std::array<Stamp, kGranules> owner;
  };

  Line* find(const std::byte* home) {
    if (Line& pinned = pinned_[slot_of(home, kPinnedLines)]; pinned.home == home) return &pinned;
    Line& line = lines_[slot_of(home, kLines)];
    return line.home == home ? &line : nullptr;
  }
  Line& line_for(const Region& region, std::byte* home, bool pins);
  void fill(Line& line, const Region& region, std::byte* home);
  void refresh(Line& line);
  void write_back(Line& line, ByteSet bytes);
  void settle(Line* line, std::byte* at, unsigned bytes);
  void mark_dirty(Line& line, unsigned granule, uint16_t bytes, unsigned thread);
  bool release_line(Line& line, unsigned warp, Mask lanes, Scope scope);
  bool has_exposed_loads(const Line& line) const;
  void check_loads(Line& line);
  void compare_loads(Line& line, const std::byte* current);
  void drop_loads_handed_over(Line& line);

  Clocks& clocks_;
  Domain* domain_ = nullptr;
  Habits* habits_ = nullptr;
  uint64_t id_ = 0;
  uint64_t epoch_ = 1;
  uint64_t sequential_fences_ = 0;
  uint32_t signal_time_ = 0;
  unsigned lines_to_pin_ = 0;
  bool is_strict_ = false;
  bool has_polled_ = false;
  bool has_polled_sibling_ = false;
  bool has_released_ = false;
  bool answers_for_domain_ = false;  // its `.sys` releases must publish what the domain holds
  bool signalled_past_domain_ = false;
  std::vector<Line*> used_;
  std::vector<Line*> pending_;  // may have stores or loads that await a release
  std::vector<std::pair<std::byte*, unsigned>> torn_;
  std::array<Line, kPinnedLines> pinned_{};
  std::array<Line, kLines> lines_{};
};

}  // namespace gpusim
