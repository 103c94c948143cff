#pragma once

#include "gpusim/machine/execute/warp.h"

namespace gpusim {

// The lanes of an access that fall in one memory.
struct Route {
  Mask lanes;
  Space space;
  const Region* region;  // if global
};

// Routes the first of `lanes` and all that share its memory, and turns their addresses into the simulator's pointers.
// Throws Violation for an address that is misaligned or out of bounds.
Route route(Warp& warp, Access& access, Mask lanes, bool writes);

}  // namespace gpusim
