#pragma once

#include "gpusim/machine/execute/warp.h"
#include "gpusim/machine/memory/audit.h"
#include "gpusim/machine/memory/cache.h"

namespace gpusim {

class Grid;

// A thread keeps its Block objects from launch to launch, so starting one allocates nothing.
class Block {
 public:
  static constexpr unsigned kBarriers = 16;
  static constexpr unsigned kSharedWordBytes = 4;  // what one History covers

  void start(Grid& grid, uint64_t number, Cache::Habits& habits);
  // Gives each warp a turn. Throws Fault.
  void take_turn();
  bool has_ended() const { return live_warps_ == 0; }
  bool is_worn_out() const { return clocks.now() > 1U << 31; }

  Grid& grid() const { return *grid_; }
  Dim position() const { return position_; }
  std::string name() const;
  std::string describe_waits() const;

  // `threads` is 0 for the whole block. `wake` finishes the instruction for a warp that waited.
  struct Arrival {
    unsigned barrier, threads;
    bool waits;
    unsigned votes;
  };
  struct Tally {
    unsigned threads = 0, votes = 0;
  };
  using Waker = void (*)(Warp&, Tally);
  void arrive(Warp& warp, const Arrival& arrival, Waker wake);
  void note_exit();

  // Makes stale copies of the lines in which a message is likely to arrive.
  void prepare_for_first_poll(uint64_t polled_address);

  Clocks clocks;
  Cache cache{clocks};
  Audit audit{clocks};
  std::vector<Chunk> shared;
  std::vector<History> shared_history;

 private:
  struct Barrier {
    Mask arrived = 0, waiting = 0;  // by warp
    unsigned threads = 0;
    Tally tally;
    Knowledge knowledge{};
  };

  void open_if_complete(Barrier& barrier);

  Grid* grid_ = nullptr;
  Cache::Habits* habits_ = nullptr;
  Dim position_;
  unsigned warp_count_ = 0, live_warps_ = 0;
  std::array<Warp, kMostWarps> warps_;
  std::array<Waker, kMostWarps> wakers_{};
  std::array<Barrier, kBarriers> barriers_;
  std::vector<Chunk> registers_, local_;
};

}  // namespace gpusim
