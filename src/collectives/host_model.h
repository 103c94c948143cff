// The host's cost model: prices on the counts of cost.h, and the cheapest way to run a call. docs/tuning.md says where
// the prices come from.
#pragma once

#include <optional>

#include "collectives/choice.h"

namespace sennit {

// Smaller blocks are quicker to copy to each peer than to share or lend.
inline constexpr size_t kSmallestSharedBlock = 8 << 10;

struct HostModel {
  // What a choice must keep to.
  struct Demands {
    std::optional<Algorithm> algorithm;  // one that the collective has
    bool folds_at_once = false;
  };

  // `bytes` is CallShape::bytes, and the choice's chunk is set. Direct costs as much as Staged, since whether a buffer
  // can be lent is not agreed.
  double seconds(Collective collective, double bytes, const Choice& choice) const;
  // The longest message that is cheaper as a packet.
  size_t packet_up_to(Collective collective) const;
  // The algorithm and the chunk, for messages that are packets up to `packet_limit`.
  Choice cheapest(Collective collective, double bytes, size_t packet_limit, const Demands& demands) const;

  int ranks;
  int ranks_per_cpu;
  size_t slot_bytes;
  size_t cache_bytes;  // of the last level
};

}  // namespace sennit
