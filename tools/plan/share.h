// One rank's part in a call, counted from the graphs and the schedule that the rank would build.
#pragma once

#include "collectives/algorithms.h"
#include "topology/cluster.h"

namespace sennit::command::plan {

struct Share {
  int lanes = 0;
  int64_t moves = 0;  // in a round
  int peers = 0;
};

// It is the root, where there is one. A send stands for one to the next rank and a receive from the previous.
Share share_of_rank_zero(const topo::Graphs& graphs, sennit::Collective collective, Algorithm algorithm);

}  // namespace sennit::command::plan
