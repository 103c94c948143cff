// The best set of rings of one rate: which rates to try, and for how long.
#pragma once

#include "topology/search/packer.h"

namespace sennit::topo {

struct EqualTours {
  std::vector<Tour> tours;
  Speed rate = 0;
  int full_wire = -1;
  int full_wires = 0;  // that one, and those that allow no more

  Speed total() const { return rate * std::ssize(tours); }
};

// At the greatest rate at which they all fit.
EqualTours at_full_rate(const Hops& hops, std::span<const Speed> room, std::vector<Tour> tours);

// At most `most` tours that carry more than `best` does, or as much with fewer; else `best`.
// It stops when the packer has done about `work` more.
EqualTours improve_tours(const Hops& hops, std::span<const Cut> cuts, std::span<const Speed> room, Packer& packer,
                         EqualTours best, int most, int64_t work);

}  // namespace sennit::topo
