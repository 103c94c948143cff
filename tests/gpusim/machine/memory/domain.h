// What `.gpu` scope covers: the grids of one Launch::scope_id. Any thread may call.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "gpusim/machine/memory/line.h"

namespace gpusim {

class Domain {
 public:
  static Domain& of(uint64_t scope_id);
  void enter();
  void leave();
  uint64_t new_block_id() { return next_block_++; }

  // ---- Stores that were released only to this GPU. They reach memory as late as they may. ----

  void hold(std::byte* home, const std::byte* line, const ByteSet& bytes);
  // Bytes [begin, end) of a line, as the GPU sees them.
  void fetch(const std::byte* home, unsigned begin, unsigned end, std::byte* line);
  bool holds(const std::byte* home) const { return homes_[slot_of(home, kLines)].load() == home; }
  // Call it before going to memory for these bytes.
  void settle(std::byte* home, const ByteSet& bytes);
  void settle_all();

  // ---- Flags. An acquire at `.gpu` scope has an effect only where another block of the domain has stored. ----

  void note_flag(const std::byte* at, uint64_t block);
  // May be true when it should not, never the reverse.
  bool is_flag_of_other(const std::byte* at, uint64_t block) const;

  std::atomic<uint64_t> handovers{0};  // acquires that may have paired with a release in the domain
  std::atomic<uint64_t> sequential_fences{0};

 private:
  static constexpr size_t kLines = 2048;
  static constexpr unsigned kFlagBits = 14;

  struct Held {
    alignas(kGranuleBytes) std::byte data[kLineBytes];
    ByteSet bytes;
    bool is_listed;
  };

  static size_t flag_slot(const std::byte* at) {
    return reinterpret_cast<uint64_t>(at) * 0x9e37'79b9'7f4a'7c15 >> (64 - kFlagBits);
  }
  void write_out(size_t slot, ByteSet bytes);

  std::mutex mutex_;
  unsigned grids_ = 0;
  // Set under the mutex, and cleared only after the line's bytes are in memory.
  std::array<std::atomic<std::byte*>, kLines> homes_{};
  std::array<Held, kLines> held_{};
  std::vector<size_t> listed_;

  std::atomic<uint64_t> next_block_{1};
  std::atomic<uint64_t> oldest_block_{1};  // entries of blocks before it are void
  // Twice the block that stored, plus one if others did too.
  std::array<std::atomic<uint64_t>, size_t{1} << kFlagBits> flags_{};
};

}  // namespace gpusim
