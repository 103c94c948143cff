#pragma once

#include "gpusim/machine/memory/access.h"
#include "gpusim/machine/random.h"

namespace gpusim {

class Block;

// Tells a warp that waits from one that works. An iteration of a loop that polls is summed up by the addresses that
// it touches and the values that it polls; a warp that meets the same sum twice in a turn is only waiting.
class SpinDetector {
 public:
  enum Verdict { kNew, kSeen, kSpinning };

  void reset() {
    sum_ = count_ = repeats_ = 0;
    has_polled_ = false;
  }
  void note(uint64_t value) { sum_ = mix(sum_, value); }
  void note_poll(uint64_t value) {
    note(value);
    has_polled_ = true;
  }
  bool has_polled() const { return has_polled_; }
  // At a backward branch, if it has polled. It lets `repeats` iterations pass before it says kSpinning.
  Verdict judge(uint64_t branch, unsigned repeats);
  void end_turn() {
    ++turn_;
    repeats_ = 0;
  }

 private:
  static constexpr size_t kRemembered = 64;

  uint64_t sum_ = 0;
  size_t count_ = 0;
  uint32_t turn_ = 0;
  unsigned repeats_ = 0;
  bool has_polled_ = false;
  std::array<uint64_t, kRemembered> sums_{};
  std::array<uint32_t, kRemembered> turns_{};
};

// Lanes have program counters of their own. Those with the lowest run together, until they block or spin.
struct Warp {
  template <class T>
  const T* in(Place place) const {
    return reinterpret_cast<const T*>(bases[place & 1] + (place & ~1U));
  }
  template <class T>
  T* out(Place place) {
    return reinterpret_cast<T*>(registers + place);
  }
  void set_predicate(Place place, Mask lanes, Mask value) {
    Mask& predicate = *out<Mask>(place);
    predicate = (predicate & ~lanes) | (value & lanes);
  }

  void start(Block& owner, unsigned number, std::byte* register_file, std::byte* local_memory);
  bool can_run() const { return (alive & ~meeting & ~at_barrier) != 0; }
  // Throws Fault.
  void take_turn(unsigned backward_branches);

  // ---- For handlers of Flow::kSteer, which find their lanes already moved to the next instruction ----
  void jump(Mask lanes, uint32_t target);
  void exit(Mask lanes);
  // Once all that `wanted` names have come with the same `finish`, it runs for each instruction that they are at.
  void meet(const Instruction& instruction, Mask lanes, const uint32_t* wanted, Handler finish);

  const std::byte* bases[2];  // registers and constants
  std::byte* registers;
  std::byte* local;  // of lane 0
  size_t local_stride;
  const Program* program;
  Block* block;
  unsigned index;

  Mask alive;
  Mask meeting;     // wait for other lanes
  Mask at_barrier;  // wait for other warps
  alignas(64) std::array<uint32_t, kLanes> pcs;
  std::array<Mask, kLanes> members;
  std::array<Handler, kLanes> finishers;
  std::array<uint64_t, kLanes> offered;  // what each lane brings to a meeting

  SpinDetector spin;
  // The latest strong load at `.gpu` scope, for the strict model.
  struct {
    const std::byte* at;
    uint64_t value;
    uint64_t epoch;
  } narrow_poll;

 private:
  struct Group {
    Mask lanes;
    uint32_t pc;
    uint32_t next_pc;  // the lowest of other lanes that can run
  };

  Group lowest_group(Mask ready) const;
  Mask lanes_at(uint32_t pc) const;
  void finish_meetings();
  bool is_spinning(uint32_t pc, Mask lanes);
  Mask run_group(const Group& group, unsigned& budget);
  void run(unsigned backward_branches);

  const Instruction* current_;
  unsigned full_turns_;  // in a row, that ended only because their time was up
  unsigned unpolled_branches_;
};

}  // namespace gpusim
