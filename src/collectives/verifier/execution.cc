#include "collectives/verifier/execution.h"

#include <algorithm>

namespace sennit::verifier {
namespace {

// The first round runs every Move, with empty messages if need be; later ones skip those that have no bytes left.
void go_to_next_move(Cursor& lane) {
  do {
    if (++lane.step < std::ssize(lane.track.steps)) continue;
    lane.step = 0;
    ++lane.round;
    lane.scratch.clear();
  } while (lane.has_steps_left() && lane.round > 0 && lane.round >= lane.next().chunks);
}

}  // namespace

Execution::Execution(const Program& program, std::vector<Link>& links)
    : program_(program),
      call_(program.call),
      links_(links),
      most_chunks_(std::ranges::max(call_.chunks)),
      memories_(call_.ranks()),
      expressions_(call_.ranks()),
      first_sums_(static_cast<size_t>(call_.blocks()) * most_chunks_) {
  const int tracks = static_cast<int>(program.tracks.size());
  for (int track = 0; track < tracks; ++track) {
    int rounds = 0;
    for (const Step& step : program.tracks[track].steps) rounds = std::max({rounds, step.chunks, 1});
    cursors_.push_back({program.tracks[track], Clock(track, tracks), rounds});
  }
}

void Execution::perform(Cursor& lane) {
  const Step& step = lane.next();
  // A Move takes two ticks. It may lend at the first, and only at the second serve its other destinations.
  const int lending_time = 2 * (lane.round * static_cast<int>(lane.track.steps.size()) + lane.step) + 1;
  lane.clock.set_time(lending_time + 1);
  for (const Port& port : step.in) {
    lane.clock.join(links_[port.link].front().clock);
    lane.hops = std::max(lane.hops, links_[port.link].front().hops);
  }
  const auto blocks = std::make_shared<std::vector<Expression>>(step.move.span);
  for (int offset = 0; offset < step.move.span; ++offset) (*blocks)[offset] = move_block(lane, offset);
  for (const Port& port : step.in) {
    Link& link = links_[port.link];
    if (link.front().loan != Loan::kNever) --cursors_[port.far_track].loans_out;
    link.erase(link.begin());
  }
  for (const Port& port : step.out) {
    const Loan loan = port.loan == Loan::kOutOfPlace && call_.aliases(lane.track.lane.rank) ? Loan::kNever : port.loan;
    Message& message = links_[port.link].emplace_back(Message{lane.clock, blocks, loan, lane.hops + 1});
    if (loan == Loan::kNever) continue;
    if (step.move.destinations.size() > 1) message.clock.set_time(lending_time);
    ++lane.loans_out;
  }
  go_to_next_move(lane);
}

Expression Execution::move_block(Cursor& lane, int offset) {
  const Step& step = lane.next();
  const int block = program_.block_at(step, offset), piece = program_.piece_at(lane.track, step, offset);
  if (lane.round >= call_.chunks[piece]) return kNone;

  operands_.clear();
  auto port = step.in.begin();
  for (const Operand& source : step.move.sources) {
    if (source.space != Space::kLink) {
      operands_.push_back(read_local(lane, source.space, block, piece));
      continue;
    }
    const Message& message = links_[(port++)->link].front();
    operands_.push_back((*message.blocks)[offset]);
    if (message.loan == Loan::kNever) continue;
    const Place lender = place_of(message.clock.now());
    if (read(lane, {lender.rank, Space::kInput, lender.block}) != Value{operands_.back(), piece}) {
      reject(Flaw::kRace, lane.place(), "borrows the input from {}, which is overwritten while on loan",
             describe(lender));
    }
  }

  const Value value{fold(lane, block), piece};
  for (const Operand& destination : step.move.destinations) {
    if (destination.space != Space::kLink) write_local(lane, destination.space, block, value);
  }
  for (const Port& from : step.in) {
    const Message& message = links_[from.link].front();
    if (message.loan != Loan::kAnswered) continue;
    const Address answer{from.peer, Space::kOutput, place_of(message.clock.now()).block};
    write(lane, answer, value);
    cell_at(lane, answer).answer_due = true;
  }
  return value.expression;
}

Expression Execution::fold(const Cursor& lane, int block) {
  const bool finishes = lane.next().move.finishes;
  if (operands_.size() > 1 || finishes) {
    for (const Expression operand : operands_) {
      if (!expressions_.is_finished(operand)) continue;
      reject(Flaw::kWrongFinish, lane.place_at(block), "{} {}, which is already finished",
             operands_.size() > 1 ? "adds to" : "finishes", expressions_.describe(operand));
    }
  }
  const Move& move = lane.next().move;
  rounds_once_ = rounds_once_ && (!move.folds() || finishes || move.partials.out);
  const Expression result = expressions_.fold(operands_, finishes);
  if (finishes) {
    const std::string fault = expressions_.fault_in_sum(result);
    if (!fault.empty()) reject(Flaw::kWrongResult, lane.place_at(block), "finishes a sum that {}", fault);
  }
  return result;
}

Place Execution::place_of(Event event) const {
  const Track& track = program_.tracks[event.track];
  return track.place_of((event.time - 1) / 2 % static_cast<int>(track.steps.size()));
}

}  // namespace sennit::verifier
