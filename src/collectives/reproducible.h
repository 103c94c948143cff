// Which calls reproducible mode binds to the pairwise order of docs/arithmetic.md.
#pragma once

#include <optional>

#include "collectives/algorithms.h"

namespace sennit {

// Two ranks have one order, and every algorithm folds them in a single Move.
constexpr bool has_several_orders(int ranks) { return ranks > 2; }

// Integers wrap, and a minimum or a maximum is one of the inputs.
constexpr bool depends_on_order(const CallShape& shape) {
  return reduces(shape.collective) && is_float(shape.type) && shape.op != Op::kMin && shape.op != Op::kMax;
}

// The algorithm that a setting forces, unless the collective lacks it, or it would not keep a call `in_order`.
inline std::optional<Algorithm> forced_for(Collective collective, bool in_order, std::optional<Algorithm> setting) {
  return setting && implements(*setting, collective) && (!in_order || folds_at_once(*setting)) ? setting : std::nullopt;
}

}  // namespace sennit
