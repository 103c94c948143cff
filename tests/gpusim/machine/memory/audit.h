// Finds data races between the blocks of one process, with a vector clock for each block. Unlike the cache, it needs no
// luck with timing, and it sees a missing acquire before stores.
//
// A stream's grids are in order, and streams are ordered only by flags: it knows nothing of events or of the host.
// So memory that is not the GPU's own counts as shared, and needs `.sys` scope. Races within a block are left to
// Clocks.
#pragma once

#include <vector>

#include "gpusim/machine/memory/clocks.h"
#include "gpusim/machine/memory/spaces.h"

namespace gpusim {

class Audit {
 public:
  // For each block of each stream, the time up to which its accesses are included.
  using Times = std::vector<uint32_t>;

  explicit Audit(const Clocks& clocks) : clocks_(clocks) {}
  static void begin_grid(const Launch& launch);
  void begin(const Launch& launch, uint64_t block_number);
  void end();

  // Call `read` after the load and `write` before the store. Both throw Violation.
  void read(const Region& region, const Access& access, Mask lanes, Semantics semantics);
  void write(const Region& region, const Access& access, Mask lanes, Semantics semantics);
  void release(unsigned warp, Scope scope);
  // Of a fence. A load acquires only what it reads itself.
  void acquire(unsigned warp, Scope scope);

 private:
  struct Scoped {
    Times gpu, system;
  };
  // A weak store that no barrier has yet shown to the warp's other lanes, so that their flags do not publish it.
  struct LoneStore {
    uint64_t at;
    unsigned bytes, lane;
    uint32_t block_time;
  };
  struct Record;
  struct Stream;
  struct Shadow;

  static Shadow& shadow();
  void note(const Region& region, const Access& access, Mask lanes, Semantics semantics, bool writes);
  void add(Record mine, uint64_t at, unsigned bytes, unsigned lane);
  bool races(const Record& earlier, const Record& mine) const;
  void store_flag(const std::byte* at, unsigned warp);
  void load_flag(const std::byte* at, unsigned warp, Semantics semantics);
  void forget_shared_stores(unsigned warp);

  const Clocks& clocks_;
  Stream* stream_ = nullptr;
  uint64_t scope_id_ = 0;
  uint32_t self_ = 0;
  Times known_;
  std::array<Scoped, kMostWarps> released_;  // what the warp's strong stores publish
  std::array<Scoped, kMostWarps> observed_;  // what its next acquire will learn
  std::array<std::vector<LoneStore>, kMostWarps> lone_stores_;
};

}  // namespace gpusim
