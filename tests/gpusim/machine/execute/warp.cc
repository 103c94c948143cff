#include "gpusim/machine/execute/warp.h"

#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/instructions/lanewise.h"

namespace gpusim {
namespace {

constexpr uint32_t kNowhere = ~0U;
// Lanes may loop without polling while they wait for others. After so many turns of that, the others get a go.
constexpr unsigned kTurnsBeforeFairness = 64;

}  // namespace

SpinDetector::Verdict SpinDetector::judge(uint64_t branch, unsigned repeats) {
  const uint64_t sum = mix(sum_, branch);
  sum_ = 0;
  has_polled_ = false;
  for (size_t i = 0; i < std::min(count_, kRemembered); ++i) {
    if (sums_[i] != sum) continue;
    if (turns_[i] == turn_ && repeats_++ >= repeats) return kSpinning;
    turns_[i] = turn_;
    return kSeen;
  }
  sums_[count_ % kRemembered] = sum;
  turns_[count_++ % kRemembered] = turn_;
  return kNew;
}

void Warp::start(Block& owner, unsigned number, std::byte* register_file, std::byte* local_memory) {
  const Grid& grid = owner.grid();
  program = &grid.program;
  block = &owner;
  index = number;
  bases[0] = registers = register_file;
  bases[1] = reinterpret_cast<const std::byte*>(program->constants.data());
  local = local_memory;
  local_stride = grid.local_stride;
  const unsigned threads = std::min(kLanes, grid.block_threads - number * kLanes);
  alive = kAllLanes >> (kLanes - threads);
  meeting = at_barrier = full_turns = 0;
  narrow_poll = {};
  pcs.fill(program->entry);
  spin.reset();
  *out<Mask>(kAlwaysTrue) = kAllLanes;
  for (const Extent unset : program->unset_registers) std::memset(registers + unset.offset, grid.garbage, unset.bytes);
}

Mask Warp::lanes_at(uint32_t pc) const {
  return lanes_where([&](unsigned lane) { return pcs[lane] == pc; });
}

Warp::Group Warp::lowest_group(Mask ready) const {
  const auto lowest = [&](Mask lanes) {
    uint32_t pc = kNowhere;
    for (unsigned lane = 0; lane < kLanes; ++lane)
      pc = std::min(pc, pcs[lane] | -uint32_t{(lanes & kLaneBits[lane]) == 0});
    return pc;
  };
  const uint32_t pc = lowest(ready);
  const Mask lanes = lanes_at(pc) & ready;
  return {lanes, pc, lanes == ready ? kNowhere : lowest(ready & ~lanes)};
}

void Warp::jump(Mask lanes, uint32_t target) {
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const uint32_t stays = -uint32_t{(lanes & kLaneBits[lane]) == 0};
    pcs[lane] = (pcs[lane] & stays) | (target & ~stays);
  }
}

void Warp::exit(Mask lanes) {
  alive &= ~lanes;
  finish_meetings();
  if (alive == 0) block->note_exit();
}

void Warp::meet(const Instruction& instruction, Mask lanes, const uint32_t* wanted, Handler finish) {
  const Mask left_out = lanes & lanes_where([&](unsigned lane) { return (wanted[lane] & kLaneBits[lane]) == 0; });
  if (left_out != 0)
    throw Violation{Fault::kIllegalInstruction, first_lane(left_out), "the mask leaves out the lane itself."};
  if ((lanes & lanes_where([&](unsigned lane) { return (wanted[lane] & alive) != lanes; })) == 0) {
    write_lanes(members.data(), lanes, [&](unsigned) { return lanes; });
    return finish(*this, instruction, lanes);
  }
  for_lanes(lanes, [&](unsigned lane) {
    members[lane] = wanted[lane];
    finishers[lane] = finish;
  });
  meeting |= lanes;
  finish_meetings();
}

void Warp::finish_meetings() {
  for (Mask unchecked = meeting; unchecked != 0;) {
    const unsigned host = first_lane(unchecked);
    const Mask wanted = members[host] & alive;
    Mask present = 0;
    for_lanes(unchecked, [&](unsigned lane) {
      if ((members[lane] & alive) == wanted && finishers[lane] == finishers[host]) present |= 1U << lane;
    });
    unchecked &= ~present;
    if (present != wanted) continue;
    meeting &= ~present;
    for_lanes(present, [&](unsigned lane) { members[lane] = wanted; });
    while (present != 0) {
      const uint32_t pc = pcs[first_lane(present)];
      const Mask here = present & lanes_at(pc);
      present &= ~here;
      finishers[host](*this, program->code[pc - 1], here);
    }
  }
}

void Warp::run(const Instruction*& failed, unsigned backward_branches) {
  Pace& pace = block->grid().pace;
  const Instruction* const code = program->code.data();
  const bool is_fair = full_turns >= kTurnsBeforeFairness;
  unsigned budget = backward_branches;
  bool has_polled = false;
  Mask resting = 0;
  for (Mask ready; (ready = alive & ~meeting & ~at_barrier & ~resting) != 0;) {
    const Group group = lowest_group(ready);
    const Mask lanes = group.lanes;
    for (uint32_t pc = group.pc;;) {
      if (pc >= group.next_pc) {
        jump(lanes, pc);
        break;
      }
      const Instruction& instruction = code[pc++];
      const Mask active = lanes & (*out<Mask>(instruction.guard) ^ instruction.guard_inversion);
      if (active == 0) continue;
      failed = &instruction;
      if (instruction.flow == Flow::kNext) [[likely]] {
        instruction.run(*this, instruction, active);
        continue;
      }
      if (instruction.flow == Flow::kSteer) {
        jump(lanes, pc);
        instruction.run(*this, instruction, active);
        break;
      }
      const auto target = static_cast<uint32_t>(instruction.immediate);
      const bool is_backward = target < pc;
      if (is_backward) {
        if (spin.has_polled()) {
          has_polled = true;
          const auto verdict = spin.judge(uint64_t{pc} << 32 | active, pace.repeats());
          if (verdict == SpinDetector::kNew) pace.note_progress();
          if (verdict == SpinDetector::kSpinning) resting |= active;
        }
        budget -= budget != 0;
      }
      if (active != lanes || (is_backward && (budget == 0 || (resting & active) != 0))) {
        jump(lanes, pc);
        jump(active, target);
        break;
      }
      pc = target;
    }
    if (budget != 0) continue;
    pace.note_activity();
    if (!has_polled) pace.note_progress();
    if (!is_fair) {
      ++full_turns;
      return;
    }
    resting |= lanes;
    budget = backward_branches;
  }
  full_turns = 0;
  if (resting != 0) spin.end_turn();
}

void Warp::take_turn(unsigned backward_branches) {
  const Instruction* failed = nullptr;
  try {
    run(failed, backward_branches);
  } catch (const Violation& violation) {
    throw Fault{violation.kind, block->name() + ", thread " + std::to_string(index * kLanes + violation.lane) +
                                    ", at " + program->describe(static_cast<uint32_t>(failed - program->code.data())) +
                                    ": " + violation.text};
  }
}

}  // namespace gpusim
