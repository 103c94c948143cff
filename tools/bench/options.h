// What `sennit bench` was asked to do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/collective.h"
#include "launch/launch.h"
#include "protocol/element.h"

namespace sennit::command {

struct BenchOptions {
  const Collective* collective = nullptr;
  std::optional<int> ranks;
  std::optional<Binding> binding;
  bool is_own_rank = false;  // started by `sennit bench` itself, which has dealt with the two above

  std::optional<size_t> min_bytes;
  std::optional<size_t> max_bytes;
  std::optional<size_t> step_bytes;
  size_t step_factor = 2;
  std::vector<Type> types{Type::kFloat32};
  std::vector<Op> ops{Op::kSum};
  std::optional<int> root = 0;  // empty: each in turn

  std::optional<size_t> iterations;  // empty: enough for a stable time
  size_t warmup_iterations = 3;
  size_t check_iterations = 1;
  bool registered = false;
  bool fresh = false;

  bool json = false;
  std::string plot_path;
};

// The hidden flag that sets is_own_rank.
inline constexpr const char* kOwnRankFlag = "--own-rank";

}  // namespace sennit::command
