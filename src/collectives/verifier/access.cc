// A Move's reads and writes: of its lane's scratch, its rank's buffers, and a lender's.
#include "collectives/verifier/execution.h"

namespace sennit::verifier {

int Execution::scratch_place(const Cursor& lane, int block) const {
  return call_.schedules[lane.track.lane.rank].has_one_scratch_block ? 0 : block;
}

Expression Execution::read_local(Cursor& lane, Space space, int block, int piece) {
  Value value;
  if (space != Space::kScratch) {
    value = read(lane, {lane.track.lane.rank, space, block});
  } else if (!lane.scratch.empty()) {
    value = lane.scratch[scratch_place(lane, block)];
  }
  if (value.expression == kNone) {
    reject(Flaw::kUnwritten, lane.place_at(block), "reads chunk {} of the {} before it is written", lane.round,
           name_of(space));
  }
  if (value.piece != piece) {
    reject(Flaw::kWrongBlock, lane.place_at(block), "moves {}, but the {} holds {}", call_.describe_piece(piece),
           name_of(space), call_.describe_piece(value.piece));
  }
  return value.expression;
}

void Execution::write_local(Cursor& lane, Space space, int block, Value value) {
  if (space == Space::kScratch) {
    lane.scratch.resize(call_.blocks());
    lane.scratch[scratch_place(lane, block)] = value;
    return;
  }
  const Step& step = lane.next();
  const Address output{lane.track.lane.rank, space, block};
  // An executor skips the copy of an in-place input onto itself, so that block can be on loan meanwhile.
  const bool copies_input =
      step.move.sources.size() == 1 && step.move.sources[0].space == Space::kInput && !step.move.finishes;
  if (copies_input && call_.aliases(output.rank)) return;
  if (step.takes_answer) cell_at(lane, output).answer_due = false;
  write(lane, output, value);
}

Value Execution::read(const Cursor& lane, const Address& address) {
  Cell& cell = cell_at(lane, address);
  check_access(lane, address, "reads", memories_[address.rank]->note_read(cell, lane.clock));
  return cell.value;
}

void Execution::write(const Cursor& lane, const Address& address, Value value) {
  Cell& cell = cell_at(lane, address);
  check_access(lane, address, "writes", memories_[address.rank]->note_write(cell, lane.clock));
  cell.value = value;
}

Cell& Execution::cell_at(const Cursor& lane, const Address& address) {
  return memories_[address.rank]->at(address.buffer, address.block, lane.round);
}

void Execution::check_access(const Cursor& lane, const Address& address, const char* verb, std::optional<Event> rival) {
  if (!rival && !cell_at(lane, address).answer_due) return;
  const std::string access = fmt::format("{} chunk {} of rank {}'s {}{}", verb, lane.round, address.rank,
                                         name_of(address.buffer), call_.aliases(address.rank) ? " (in place)" : "");
  const Place at = lane.place_at(address.block);
  if (!rival) reject(Flaw::kRace, at, "{}, where the answer to a loan may or may not have been written", access);
  reject(Flaw::kRace, at, "{}, and no message orders that after {}", access,
         describe(place_of(*rival).with_block(address.block)));
}

}  // namespace sennit::verifier
