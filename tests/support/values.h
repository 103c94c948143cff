// The data that a call's ranks contribute, and what the reference makes of it.
#pragma once

#include <cstddef>
#include <vector>

#include "reference/reference.h"
#include "support/call.h"

namespace sennit::test {

// A block repeats its first elements, so that large ones are cheap to predict. The period is a prime that divides no
// likely chunk size: a misplaced chunk shows.
inline constexpr size_t kPeriod = 101;
using Pattern = std::vector<reference::Bits>;

// The start of `rank`'s input block number `block`, which has `count` elements.
Pattern contribution(const Call& call, int ranks, int rank, int block, size_t count);
// The same of all ranks, reduced.
Pattern reduction(const Call& call, int ranks, int block, size_t count);
reference::Bits premul_scalar(const Call& call, int rank);

void fill(std::byte* block, size_t count, sennit_datatype type, const Pattern& pattern);

}  // namespace sennit::test
