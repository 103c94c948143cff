#include "gpusim/machine/execute/warp.h"

#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/instructions/lanewise.h"

namespace gpusim {
namespace {

constexpr uint32_t kNowhere = ~0U;
// Lanes may loop without polling while they wait for others. After so many turns of that, the others get a go.
constexpr unsigned kTurnsBeforeFairness = 64;
// Backward branches without a poll that show a warp to be working: a waiting loop may have short loops inside.
constexpr unsigned kBranchesOfWork = 1024;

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
  meeting = at_barrier = full_turns_ = unpolled_branches_ = 0;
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

bool Warp::is_spinning(uint32_t pc, Mask lanes) {
  Pace& pace = block->grid().pace;
  if (!spin.has_polled()) {
    if (++unpolled_branches_ % kBranchesOfWork == 0) pace.note_progress();
    return false;
  }
  unpolled_branches_ = 0;
  const SpinDetector::Verdict verdict = spin.judge(uint64_t{pc} << 32 | lanes, pace.repeats());
  if (verdict == SpinDetector::kNew) pace.note_progress();
  return verdict == SpinDetector::kSpinning;
}

// Runs a group until it splits, meets other lanes, or must give way. Returns the lanes that are spinning.
inline Mask Warp::run_group(const Group& group, unsigned& budget) {
  const Instruction* const code = program->code.data();
  const std::byte* const predicates = registers;
  const Mask lanes = group.lanes;
  const Instruction* const end = code + std::min<size_t>(group.next_pc, program->code.size());
  const auto pc_of = [&](const Instruction* at) { return static_cast<uint32_t>(at - code); };
  const Instruction* next = code + group.pc;
  while (next < end) {
    const Instruction& instruction = *next++;
    const Mask active =
        lanes & (*reinterpret_cast<const Mask*>(predicates + instruction.guard) ^ instruction.guard_inversion);
    if (active == 0) continue;
    current_ = &instruction;
    if (instruction.flow == Flow::kNext) [[likely]] {
      instruction.run(*this, instruction, active);
      continue;
    }
    if (instruction.flow == Flow::kSteer) {
      jump(lanes, pc_of(next));
      instruction.run(*this, instruction, active);
      budget -= pcs[first_lane(active)] < pc_of(next);
      return 0;
    }
    const Instruction* const target = code + instruction.immediate;
    const bool is_backward = target < next;
    const Mask spinning = is_backward && is_spinning(pc_of(next), active) ? active : 0;
    budget -= is_backward;
    if (active != lanes || spinning != 0 || budget == 0) {
      jump(lanes, pc_of(next));
      jump(active, pc_of(target));
      return spinning;
    }
    next = target;
  }
  jump(lanes, pc_of(next));
  return 0;
}

void Warp::run(unsigned backward_branches) {
  const bool is_fair = full_turns_ >= kTurnsBeforeFairness;
  unsigned budget = backward_branches;
  Mask resting = 0;
  for (Mask ready; (ready = alive & ~meeting & ~at_barrier & ~resting) != 0;) {
    const Group group = lowest_group(ready);
    resting |= run_group(group, budget);
    if (budget != 0) continue;
    block->grid().pace.note_activity();
    if (!is_fair) {
      ++full_turns_;
      return;
    }
    resting |= group.lanes;
    budget = backward_branches;
  }
  full_turns_ = 0;
  if (resting != 0) spin.end_turn();
}

void Warp::take_turn(unsigned backward_branches) {
  try {
    run(backward_branches);
  } catch (const Violation& violation) {
    throw Fault{violation.kind,
                block->name() + ", thread " + std::to_string(index * kLanes + violation.lane) + ", at " +
                    program->describe(static_cast<uint32_t>(current_ - program->code.data())) + ": " + violation.text};
  }
}

}  // namespace gpusim
