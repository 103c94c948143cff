// What each algorithm asks of the ranks, in closed form. The host's model and the GPU's put prices on these counts.
#pragma once

#include "collectives/algorithms.h"

namespace sennit {

// A round moves one chunk of every block, so a call has block_bytes / chunk rounds. Each figure for one rank is the
// greatest that any rank has.
struct Cost {
  int blocks = 1;
  double block_bytes = 0;
  int widest_span = 1;  // blocks in one message
  int channels = 1;

  int waits = 0;  // messages, one after another, on the longest path of a round
  // Rounds follow each other down the path, so `waits` is the pipeline's depth and is paid once. Otherwise each round
  // pays it.
  bool is_pipeline = false;
  int beats = 1;  // Moves in a lane, with a run of sends or of receives as one

  // In each round.
  int messages_sent = 0;
  int messages_received = 0;
  double messages_of_all_ranks = 0;

  // In the whole call.
  double bytes_sent = 0;
  double bytes_received = 0;
  double bytes_folded = 0;  // of all the folds' sources
};

// `bytes` is CallShape::bytes. Requires implements(). A send or a receive is among two ranks.
Cost cost_of(Algorithm algorithm, Collective collective, int ranks, double bytes);

}  // namespace sennit
