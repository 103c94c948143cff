// Which algorithm a call gets when its ranks are on several machines, on the host and on GPUs.
#pragma once

#include "collectives/algorithms.h"

namespace sennit {

struct NetworkModel {
  static NetworkModel of(const RankGraph& graph);

  // `bytes` is CallShape::bytes. A narrow float is rounded once where that costs no more bytes or links.
  Algorithm cheapest(Collective collective, double bytes, bool prefers_one_rounding, bool may_halve) const;
  // Likewise for a reduction that must keep the pairwise order. `growth` is growth_of() its type.
  Algorithm cheapest_in_order(Collective collective, double bytes, int growth) const;

  int ranks;
  int machines;
  int most_in_a_machine;
  int local_subtrees;  // see teams.h
};

}  // namespace sennit
