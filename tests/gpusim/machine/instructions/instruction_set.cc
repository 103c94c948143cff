#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {

const Decoders& decoders() {
  static const Decoders* const table = [] {
    auto* const all = new Decoders;  // grids may still start while the process exits
    for (const auto add : {add_arithmetic, add_bits, add_comparisons, add_conversions, add_moves, add_loads_and_stores,
                           add_atomics, add_control, add_meetings}) {
      add(*all);
    }
    return all;
  }();
  return *table;
}

}  // namespace gpusim
