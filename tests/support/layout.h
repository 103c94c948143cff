// The blocks of one rank's input and output in a call, and what each should hold.
#pragma once

#include <cstddef>
#include <vector>

#include "support/call.h"
#include "support/values.h"

namespace sennit::test {

// No block (the rank does not use this buffer), one block, or one for each rank. Sizes are in elements.
struct Blocks {
  std::vector<size_t> counts;
  std::vector<size_t> displacements;
  std::vector<Pattern> patterns;
  size_t extent = 0;
  bool packed = true;  // in rank order, without gaps
};

struct Layout {
  Blocks input;
  Blocks output;
  reference::Bits scalar = 0;  // of a pre-multiplied sum
  bool in_place = false;
  // In place, where each side begins in the one buffer.
  size_t input_start = 0;
  size_t output_start = 0;
};

Layout lay_out(const Call& call, int ranks, int rank);

}  // namespace sennit::test
