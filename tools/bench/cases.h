// The rows of a benchmark: every combination of type, operation, root and size that was asked for.
#pragma once

#include <optional>
#include <vector>

#include "bench/options.h"

namespace sennit::command {

struct Case {
  size_t bytes;  // of the larger buffer
  size_t count;  // elements in one block
  // Each is empty where the collective has none.
  std::optional<Type> type;
  std::optional<Op> op;
  std::optional<int> root;
};

// Never empty: throws if the options do not fit each other or the rank count. Sizes vary fastest.
std::vector<Case> list_cases(const BenchOptions& options, int ranks);

}  // namespace sennit::command
