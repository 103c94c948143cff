// What `sennit bench` was asked to do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/collective.h"
#include "launch/launch.h"
#include "protocol/element.h"

namespace sennit::command {

enum class Device { kHost, kCuda };

struct BenchOptions {
  const Collective* collective = nullptr;
  std::optional<Device> device;  // empty: CUDA if every process has a GPU
  std::optional<int> ranks_per_process;
  std::optional<int> ranks;
  std::optional<Binding> binding;
  bool is_own_rank = false;  // started by the command itself, which has dealt with the two above

  std::optional<size_t> min_bytes;
  std::optional<size_t> max_bytes;
  std::optional<size_t> step_bytes;
  size_t step_factor = 2;
  std::vector<Type> types{Type::kFloat32};
  std::vector<Op> ops{Op::kSum};
  std::optional<int> root = 0;  // empty: each in turn

  std::optional<size_t> iterations;  // empty: enough for a stable time
  std::optional<size_t> warmup_iterations;
  size_t graph_launches = 0;  // 0: no graph
  size_t check_iterations = 1;
  bool registered = false;
  bool fresh = false;

  bool json = false;
  std::string plot_path;

  size_t calls_in_graph() const { return iterations.value_or(20); }
};

// The hidden flag that sets is_own_rank.
inline constexpr const char* kOwnRankFlag = "--own-rank";

}  // namespace sennit::command
