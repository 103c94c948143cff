// One rank's input and output during one call, with enough of their history to see a race.
#pragma once

#include <optional>
#include <vector>

#include "collectives/verifier/call.h"
#include "collectives/verifier/clock.h"
#include "collectives/verifier/expressions.h"

namespace sennit::verifier {

struct Value {
  Expression expression = kNone;  // kNone: nothing was written
  int piece = kNone;

  bool operator==(const Value&) const = default;
};

// One chunk of one block.
struct Cell {
  Value value;
  Event writer;
  int latest_read = kNone;  // heads the list of reads since the write
  bool answer_due = false;  // a borrower may or may not have written here; its lender's copy is yet to come
};

class Memory {
 public:
  // Every block gets room for `chunks`. In place, the input's blocks are the output's.
  Memory(const Call& call, int rank, int chunks);

  Cell& at(Space buffer, int block, int chunk) {
    return cells_[static_cast<size_t>((buffer == Space::kInput ? input_row_ : output_row_) + block) * chunks_ + chunk];
  }

  // Each records an access at the clock's present, and returns an earlier one that races with it.
  std::optional<Event> note_read(Cell& cell, const Clock& clock);
  std::optional<Event> note_write(Cell& cell, const Clock& clock);

 private:
  struct Read {
    Event event;
    int earlier;
  };

  int chunks_;
  int input_row_ = 0, output_row_ = 0;  // where block 0 would be
  std::vector<Cell> cells_;
  std::vector<Read> reads_;
};

}  // namespace sennit::verifier
