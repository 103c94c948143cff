// One rank's part in an algorithm, as data that does not depend on the message size.
//
// A call's buffers are cut into `blocks`, and every block into chunks that fit a link's slot. A lane runs its steps
// once for each chunk: first on every block's first chunk, then on the second, and so on. Lanes progress independently.
//
// all_reduce, broadcast and reduce cut their one array into any number of blocks. The others have a block for each
// rank, and a buffer that holds a single block holds the rank's own. In place, block b of the output is block b of the
// input. No block of the output is written twice, so a network may send from it once it is.
#pragma once

#include <cstdint>
#include <vector>

#include "protocol/operand.h"

namespace sennit {

// A block or a peer that may change with each turn of a Repeat. It wraps around.
struct Index {
  Index(int first = 0, int step = 0) : base(first), stride(step) {}

  int at(int turn, int modulus) const {
    const auto value = static_cast<int>((base + static_cast<int64_t>(stride) * turn) % modulus);
    return value < 0 ? value + modulus : value;
  }

  int base;
  int stride;
};

struct Operand {
  Space space;
  Index peer{};
  Loan loan = Loan::kNever;
};

// Every destination receives the fold of the sources, in their order; one source is a copy. At most one source is not a
// link. A Move starts once each of its messages has arrived and each of its links has room, and may send a loan before
// it serves its other destinations. In place, a copy of the input to the output writes nothing.
struct Move {
  Index block;
  std::vector<Operand> sources;
  std::vector<Operand> destinations;
  int span = 1;           // this many consecutive blocks, wrapping around, in one message to or from each link
  bool finishes = false;  // the fold completes a reduction, so an average divides here
  Partials partials{};    // a Move that has any has span 1, lends nothing, and counts as a fold even of one source

  bool folds() const { return finishes || sources.size() > 1 || partials.any(); }
};

struct Repeat {
  int turns;
  Move move;
};

// No two lanes of a rank send on one link, or receive on one.
struct Lane {
  int channel = 0;
  std::vector<Repeat> steps;
};

struct Schedule {
  int ranks = 1;
  int blocks = 1;
  std::vector<Lane> lanes;
  // If not empty, peers are positions in this ring, and so are blocks where there is one for each rank.
  std::vector<int> ring;
  // Whether a lane's scratch has a single place, which each block takes in turn, rather than one for each.
  bool has_one_scratch_block = false;
};

// The lane's Moves in order, with every index resolved to a fixed rank or block.
std::vector<Move> unroll(const Schedule& schedule, const Lane& lane);

}  // namespace sennit
