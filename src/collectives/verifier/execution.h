// One call in progress, on symbols.
//
// A message that may be lent is treated as both copied and lent. The input is read when it is sent and again when it is
// received, and must not have changed; an answer is written by the borrower and again by the lender, and nobody may
// look in between. What passes has one outcome, and no race, for every mix of the two.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "collectives/verifier/memory.h"
#include "collectives/verifier/program.h"

namespace sennit::verifier {

struct Message {
  Clock clock;
  std::shared_ptr<const std::vector<Expression>> blocks;  // one for each of the span; kNone where it has no bytes
  Loan loan;                                              // kNever if it cannot be lent in this call
  int hops;
};

// Oldest first.
using Link = std::vector<Message>;

// How far a lane has come.
struct Cursor {
  const Track& track;
  Clock clock;
  int rounds;
  int round = 0;
  int step = 0;
  int loans_out = 0;
  int hops = 0;
  std::vector<Value> scratch{};  // by block; emptied each round

  bool has_steps_left() const { return round < rounds; }
  const Step& next() const { return track.steps[step]; }
  Place place() const { return track.place_of(step); }
  Place place_at(int block) const { return place().with_block(block); }
};

class Execution {
 public:
  Execution(const Program& program, std::vector<Link>& links);

  const Program& program() const { return program_; }
  std::vector<Cursor>& cursors() { return cursors_; }  // by track

  void enter(int rank) { memories_[rank].emplace(call_, rank, most_chunks_); }
  // Runs the lane's next Move, whose messages have arrived, and goes on to the next one that has bytes.
  void perform(Cursor& lane);
  // Checks what the rank returns with, and hands its buffers back to the caller.
  void leave(int rank);

  bool single_pairwise_fold() const { return single_pairwise_fold_; }
  bool pairwise_order() const { return pairwise_order_; }
  bool rounds_once() const { return rounds_once_; }

 private:
  // A block of a rank's input or output. The chunk is that of the lane's round.
  struct Address {
    int rank;
    Space buffer;
    int block;
  };

  Expression move_block(Cursor& lane, int offset);
  Expression fold(const Cursor& lane, int block);
  Place place_of(Event event) const;

  // In access.cc.
  int scratch_place(const Cursor& lane, int block) const;
  Expression read_local(Cursor& lane, Space space, int block, int piece);
  void write_local(Cursor& lane, Space space, int block, Value value);
  Value read(const Cursor& lane, const Address& address);
  void write(const Cursor& lane, const Address& address, Value value);
  Cell& cell_at(const Cursor& lane, const Address& address);
  void check_access(const Cursor& lane, const Address& address, const char* verb, std::optional<Event> rival);

  // In result.cc.
  void check_output(int rank, int block, int chunk);
  void check_sum(const Place& at, Expression sum, int chunk);
  void check_barrier(int rank) const;

  const Program& program_;
  const Call& call_;
  std::vector<Link>& links_;
  int most_chunks_;
  std::vector<Cursor> cursors_;
  std::vector<std::optional<Memory>> memories_;  // by rank, while it is in this call
  Expressions expressions_;
  std::vector<Expression> operands_;  // of the Move in hand

  // By block and chunk: the first rank to return a sum, which all others must match.
  struct FirstSum {
    int rank = kNone;
    Expression sum = kNone;
  };
  std::vector<FirstSum> first_sums_;
  bool single_pairwise_fold_ = true;
  bool pairwise_order_ = true;
  bool rounds_once_ = true;
};

}  // namespace sennit::verifier
