// Folds of narrow floats that begin or end with partial sums, which are float32.
#pragma once

#include "kernels/host/arithmetic.h"
#include "protocol/operand.h"

namespace sennit::host {

// As Kernels::fold, but `operands.bytes` is the length of a narrow array, whichever side is wide. A destination may be
// a source only if the sources are wide, and a divisor requires two of them.
void fold_partial_sums(const Kernels& kernels, Type type, Op op, Partials partials, const Operands& operands);

}  // namespace sennit::host
