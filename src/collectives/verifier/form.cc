// The rules that one rank's schedule must keep, whatever the others do.
#include <algorithm>

#include "collectives/verifier/program.h"

namespace sennit::verifier {
namespace {

bool has_block_for_each_rank(Collective c) {
  return c != Collective::kAllReduce && c != Collective::kBroadcast && c != Collective::kReduce &&
         c != Collective::kSend;
}

bool names(const std::vector<Operand>& operands, Space space) {
  return std::ranges::find(operands, space, &Operand::space) != operands.end();
}

void check_schedule(const Call& call, const Schedule& schedule, const Place& at) {
  if (schedule.ranks != call.ranks()) {
    reject(Flaw::kMalformed, at, "the schedule is for {} ranks, not {}", schedule.ranks, call.ranks());
  }
  const int blocks = has_block_for_each_rank(call.collective) ? call.ranks() : std::max(call.blocks(), 1);
  if (schedule.blocks != blocks) {
    reject(Flaw::kMalformed, at, "the schedule has {} blocks, not {}", schedule.blocks, blocks);
  }
  if (schedule.ring.empty()) return;
  std::vector<bool> present(call.ranks());
  for (const int rank : schedule.ring) {
    if (rank >= 0 && rank < call.ranks()) present[rank] = true;
  }
  if (schedule.ring.size() != present.size() || std::find(present.begin(), present.end(), false) != present.end()) {
    reject(Flaw::kMalformed, at, "the ring does not hold each rank once");
  }
}

void check_lane(const Call& call, const Lane& lane, const Place& at) {
  const bool allowed = is_point_to_point(call.collective) ? lane.channel == kPointToPointChannel
                                                          : lane.channel >= 0 && lane.channel < kCollectiveChannels;
  if (!allowed) reject(Flaw::kMalformed, at, "{} may not use channel {}", name_of(call.collective), lane.channel);
  for (const Repeat& step : lane.steps) {
    if (step.turns < 0) reject(Flaw::kMalformed, at, "a Repeat has {} turns", step.turns);
  }
}

void check_shape(const Call& call, const Move& move, const Place& at) {
  if (move.sources.empty() || move.destinations.empty()) {
    reject(Flaw::kMalformed, at, "a Move needs a source and a destination");
  }
  if (move.span < 1 || move.span > call.blocks()) {
    reject(Flaw::kMalformed, at, "the span is {}, not from 1 to {}", move.span, call.blocks());
  }
  if (move.span > 1 && !call.schedules[at.rank].ring.empty()) {
    reject(Flaw::kMalformed, at, "the span is {}, but a schedule with a ring has only span 1", move.span);
  }
  if (!reduces(call.collective)) {
    if (move.sources.size() > 1) reject(Flaw::kMalformed, at, "folds, but {} only copies", name_of(call.collective));
    if (move.finishes) reject(Flaw::kWrongFinish, at, "finishes, but {} only copies", name_of(call.collective));
  }
  if (std::ranges::count(move.sources, Space::kLink, &Operand::space) + 1 < std::ssize(move.sources)) {
    reject(Flaw::kMalformed, at, "a Move has one source at most that is not a link");
  }
  if (names(move.destinations, Space::kInput)) reject(Flaw::kInputWritten, at, "writes to the input");
}

void check_partials(const Move& move, const Place& at) {
  if (!move.partials.any()) return;
  const bool reads_buffer = names(move.sources, Space::kInput) || names(move.sources, Space::kOutput);
  if ((move.partials.in && reads_buffer) || (move.partials.out && names(move.destinations, Space::kOutput))) {
    reject(Flaw::kMalformed, at, "only links and scratch can hold partial sums");
  }
  if (move.span != 1)
    reject(Flaw::kMalformed, at, "the span is {}, but a Move with partial sums has span 1", move.span);
}

void check_loans(const Move& move, const Place& at) {
  for (const Operand& source : move.sources) {
    if (source.loan != Loan::kNever) reject(Flaw::kIllegalLoan, at, "a source is marked as a loan");
  }
  for (const Operand& destination : move.destinations) {
    if (destination.loan == Loan::kNever) continue;
    if (destination.space != Space::kLink) {
      reject(Flaw::kIllegalLoan, at, "the {} is marked as a loan", name_of(destination.space));
    }
    if (move.span != 1 || move.partials.any() || move.sources.size() != 1 || move.sources[0].space != Space::kInput) {
      reject(Flaw::kIllegalLoan, at, "lends to rank {}, but only a Move of span 1 whose one source is the input may",
             destination.peer.base);
    }
  }
}

Step check_blocks(const Call& call, Move move, Place at) {
  const bool uses_input = names(move.sources, Space::kInput);
  const bool uses_output = names(move.sources, Space::kOutput) || names(move.destinations, Space::kOutput);
  const Space layout = uses_output ? Space::kOutput : Space::kInput;
  const BlockRange input = call.blocks_of(at.rank, Space::kInput), output = call.blocks_of(at.rank, Space::kOutput);
  int chunks = 0;
  for (int offset = 0; offset < move.span; ++offset) {
    at.block = (move.block.base + offset) % call.blocks();
    if (uses_output && !output.contains(at.block)) reject(Flaw::kAbsentBlock, at, "this rank has no such output");
    if (uses_input && !input.contains(at.block)) reject(Flaw::kAbsentBlock, at, "this rank has no such input");
    if (!uses_output && !input.contains(at.block)) {
      reject(Flaw::kAbsentBlock, at, "without an output operand the length is the input's, which has no such block");
    }
    chunks = std::max(chunks, call.chunks[call.piece_of(at.rank, layout, at.block)]);
  }
  return {std::move(move), layout, chunks};
}

Track make_track(const Call& call, const Lane& lane, Place at) {
  check_lane(call, lane, at);
  Track track{at, lane.channel, {}};
  std::vector<Move> moves = unroll(call.schedules[at.rank], lane);
  track.steps.reserve(moves.size());
  bool scratch_is_partial = false;
  for (Move& move : moves) {
    at.move = static_cast<int>(track.steps.size());
    at.block = move.block.base;
    check_shape(call, move, at);
    check_partials(move, at);
    if (names(move.sources, Space::kScratch) && move.partials.in != scratch_is_partial) {
      reject(Flaw::kLengthMismatch, at, "it and the Move that wrote scratch differ on whether that is a partial sum");
    }
    if (names(move.destinations, Space::kScratch)) scratch_is_partial = move.partials.out;
    check_loans(move, at);
    track.steps.push_back(check_blocks(call, std::move(move), at));
  }
  return track;
}

}  // namespace

Program check_form(const Call& call, int index) {
  Program program{call, index, {}, {0}};
  for (int rank = 0; rank < call.ranks(); ++rank) {
    const Schedule& schedule = call.schedules[rank];
    check_schedule(call, schedule, {index, rank});
    for (int lane = 0; lane < std::ssize(schedule.lanes); ++lane) {
      program.tracks.push_back(make_track(call, schedule.lanes[lane], {index, rank, lane}));
    }
    program.first_track.push_back(static_cast<int>(program.tracks.size()));
  }
  return program;
}

}  // namespace sennit::verifier
