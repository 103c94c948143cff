// Instructions at which threads wait for each other. Operand 0 names the members and operand 1 is what each lane
// offers.
#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

struct MeetingForm {
  Width offer;
  uint8_t mode;
  bool is_signed = false;
};

template <Handler Finish>
void run_meeting(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Place offer = instruction.operands[1];
  const auto offer_from = [&](auto values) {
    write_lanes(warp.offered.data(), lanes, [=](unsigned lane) { return uint64_t{values[lane]}; });
  };
  const Width width = instruction.detail<MeetingForm>().offer;
  if (width == Width::kPredicate) offer_from(Lanes<bool>(warp, offer));
  if (width == Width::kNarrow) offer_from(Lanes<uint32_t>(warp, offer));
  if (width == Width::kWide) offer_from(Lanes<uint64_t>(warp, offer));
  warp.meet(instruction, lanes, warp.in<uint32_t>(instruction.operands[0]), Finish);
}

Mask yes_votes(const Warp& warp) {
  return lanes_where([&](unsigned lane) { return static_cast<uint32_t>(warp.offered[lane]) != 0; });
}

void finish_warp_sync(Warp& warp, const Instruction& /*instruction*/, Mask /*lanes*/) {
  warp.block->clocks.sync_warp(warp.index);
}

void run_warp_sync(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.meet(instruction, lanes, warp.in<uint32_t>(instruction.operands[0]), finish_warp_sync);
}

enum Vote { kAll, kAny, kUniform, kBallot };

void finish_vote(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Mask members = warp.members[first_lane(lanes)], yes = yes_votes(warp) & members;
  const int mode = instruction.detail<MeetingForm>().mode;
  if (mode == kBallot)
    return write_lanes(warp.out<uint32_t>(instruction.operands[2]), lanes, [=](unsigned) { return yes; });
  const bool result = mode == kAll ? yes == members : mode == kAny ? yes != 0 : yes == 0 || yes == members;
  warp.set_predicate(instruction.operands[2], lanes, result ? kAllLanes : 0);
}

enum Shuffle { kUp, kDown, kButterfly, kIndex };

void finish_shuffle(Warp& warp, const Instruction& instruction, Mask lanes) {
  const int mode = instruction.detail<MeetingForm>().mode;
  const Lanes<int32_t> amounts(warp, instruction.operands[4]), controls(warp, instruction.operands[5]);
  auto* const target = warp.out<uint32_t>(instruction.operands[2]);
  Mask in_range = 0;
  for_lanes(lanes, [&](unsigned lane) {
    const int own = static_cast<int>(lane), amount = amounts[lane] & 31, segment = controls[lane] >> 8 & 31;
    const int limit = (own & segment) | (controls[lane] & 31 & ~segment);
    int source = mode == kUp          ? own - amount
                 : mode == kDown      ? own + amount
                 : mode == kButterfly ? own ^ amount
                                      : (own & segment) | (amount & ~segment);
    if (mode == kUp ? source >= limit : source <= limit) {
      in_range |= 1U << lane;
    } else {
      source = own;
    }
    const bool is_member = (warp.members[lane] >> source & 1) != 0;
    target[lane] = is_member ? static_cast<uint32_t>(warp.offered[source]) : 0x0101'0101U * warp.block->grid().garbage;
  });
  warp.set_predicate(instruction.operands[3], lanes, in_range);
}

void finish_match(Warp& warp, const Instruction& instruction, Mask lanes) {
  const bool needs_all = instruction.detail<MeetingForm>().mode == kAll;
  for_lanes(lanes, [&](unsigned lane) {
    const Mask members = warp.members[lane];
    const Mask same = members & lanes_where([&](unsigned other) { return warp.offered[other] == warp.offered[lane]; });
    warp.out<uint32_t>(instruction.operands[2])[lane] = needs_all && same != members ? 0 : same;
    warp.set_predicate(instruction.operands[3], 1U << lane, same == members ? kAllLanes : 0);
  });
}

enum Reduction { kAdd, kMin, kMax, kAnd, kOr, kXor };

void finish_reduction(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto form = instruction.detail<MeetingForm>();
  const auto offer = [&](unsigned lane) {
    return form.is_signed ? int64_t{static_cast<int32_t>(warp.offered[lane])}
                          : static_cast<int64_t>(warp.offered[lane]);
  };
  const Mask members = warp.members[first_lane(lanes)];
  int64_t result = offer(first_lane(members));
  for_lanes(members & (members - 1), [&](unsigned lane) {
    const int64_t next = offer(lane);
    result = std::array{result + next, std::min(result, next), std::max(result, next),
                        result & next, result | next,          result ^ next}[form.mode];
  });
  write_lanes(warp.out<uint32_t>(instruction.operands[2]), lanes,
              [=](unsigned) { return static_cast<uint32_t>(result); });
}

// A barrier's further operands are its result, its number and its count of threads.
enum BarrierMode { kSync, kArrive, kCountVotes, kAllVotes, kAnyVotes };

void deliver_tally(Warp& warp, Block::Tally tally) {
  for_lanes(warp.at_barrier, [&](unsigned lane) {
    const Instruction& instruction = warp.program->code[warp.pcs[lane] - 1];
    const int mode = instruction.detail<MeetingForm>().mode;
    if (mode == kCountVotes) warp.out<uint32_t>(instruction.operands[2])[lane] = tally.votes;
    if (mode <= kCountVotes) return;
    const bool result = mode == kAllVotes ? tally.votes == tally.threads : tally.votes != 0;
    warp.set_predicate(instruction.operands[2], 1U << lane, result ? kAllLanes : 0);
  });
}

// The lanes may have met at several instructions, but the warp arrives once.
void finish_barrier(Warp& warp, const Instruction& instruction, Mask lanes) {
  if ((lanes >> last_lane(warp.alive) & 1) == 0) return;
  const int mode = instruction.detail<MeetingForm>().mode;
  const unsigned lane = first_lane(lanes);
  const bool counts = mode >= kCountVotes;
  warp.block->arrive(
      warp,
      {warp.in<uint32_t>(instruction.operands[3])[lane], warp.in<uint32_t>(instruction.operands[4])[lane],
       mode != kArrive, counts ? static_cast<unsigned>(std::popcount(yes_votes(warp) & warp.alive)) : 0},
      counts ? deliver_tally : nullptr);
}

void emit_meeting(Builder& builder, Handler run, int mode, std::initializer_list<Value> operands,
                  bool is_signed = false) {
  Step& step = builder.emit(run, operands);
  step.instruction.flow = Flow::kSteer;
  step.instruction.set_detail(MeetingForm{step.operands[1].width, static_cast<uint8_t>(mode), is_signed});
}

Value optional_predicate(Builder& builder) {
  const std::string_view name = builder.operand(0).second;
  return builder.target(name.empty() ? "_" : name, kPred);
}

void decode_vote(Builder& builder) {
  builder.opcode().need_one_of({"sync"});
  const int mode = builder.opcode().need_one_of({"all", "any", "uni", "ballot"});
  builder.opcode().need_one_of({mode == kBallot ? "b32" : "pred"});
  builder.expect_operands(3);
  emit_meeting(builder, run_meeting<finish_vote>, mode,
               {builder.source(2, kB32), builder.source(1, kPred), builder.target(0, mode == kBallot ? kB32 : kPred)});
}

void decode_shfl(Builder& builder) {
  builder.opcode().need_one_of({"sync"});
  builder.opcode().need_one_of({"b32"});
  builder.expect_operands(5);
  emit_meeting(builder, run_meeting<finish_shuffle>, builder.opcode().need_one_of({"up", "down", "bfly", "idx"}),
               {builder.source(4, kB32), builder.source(1, kB32), builder.target(builder.operand(0).name, kB32),
                optional_predicate(builder), builder.source(2, kB32), builder.source(3, kB32)});
}

void decode_match(Builder& builder) {
  builder.opcode().need_one_of({"sync"});
  const Type type = builder.opcode().need_one_of({"b32", "b64"}) == 0 ? kB32 : kB64;
  builder.expect_operands(3);
  emit_meeting(builder, run_meeting<finish_match>, builder.opcode().need_one_of({"all", "any"}),
               {builder.source(2, kB32), builder.source(1, type), builder.target(builder.operand(0).name, kB32),
                optional_predicate(builder)});
}

void decode_redux(Builder& builder) {
  builder.opcode().need_one_of({"sync"});
  const bool is_signed = builder.opcode().need_one_of({"s32", "u32", "b32"}) == 0;
  builder.expect_operands(3);
  emit_meeting(builder, run_meeting<finish_reduction>,
               builder.opcode().need_one_of({"add", "min", "max", "and", "or", "xor"}),
               {builder.source(2, kB32), builder.source(1, kB32), builder.target(0, kB32)}, is_signed);
}

void decode_barrier(Builder& builder) {
  Opcode& opcode = builder.opcode();
  if (opcode.take("warp")) {
    opcode.need_one_of({"sync"});
    builder.expect_operands(1);
    if (!builder.weaken("warp barrier removed")) emit_meeting(builder, run_warp_sync, 0, {builder.source(0, kB32)});
    return;
  }
  opcode.take("cta");
  opcode.take("aligned");
  int mode = opcode.need_one_of({"sync", "arrive", "red"});
  const bool counts = mode == kCountVotes;
  if (counts) {
    mode += opcode.need_one_of({"popc", "and", "or"});
    opcode.need_one_of({mode == kCountVotes ? "u32" : "pred"});
  }
  const size_t number = counts ? 1 : 0, fewest = counts ? 3 : 1;
  const bool has_count = builder.operand_count() > fewest;
  builder.expect_operands(fewest + has_count);
  if (mode == kSync && builder.weaken("barrier removed")) return;
  emit_meeting(builder, run_meeting<finish_barrier>, mode,
               {builder.constant(kAllLanes, Width::kNarrow),
                counts ? builder.source(fewest + has_count - 1, kPred) : builder.constant(0, Width::kNarrow),
                counts ? builder.target(0, mode == kCountVotes ? kB32 : kPred) : Value{}, builder.source(number, kB32),
                has_count ? builder.source(number + 1, kB32) : builder.constant(0, Width::kNarrow)});
}

}  // namespace

void add_meetings(Decoders& table) {
  table["vote"] = decode_vote;
  table["shfl"] = decode_shfl;
  table["match"] = decode_match;
  table["redux"] = decode_redux;
  table["bar"] = table["barrier"] = decode_barrier;
}

}  // namespace gpusim
