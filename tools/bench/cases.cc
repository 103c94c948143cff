#include "bench/cases.h"

#include <algorithm>
#include <numeric>

#include "failure.h"

namespace sennit::command {
namespace {

constexpr size_t kDefaultMinBytes = 8;
constexpr size_t kDefaultMaxBytes = size_t{64} << 20;
constexpr size_t kMaxRows = 1'000'000;

void limit_rows(size_t rows) {
  if (rows > kMaxRows) throw usage_error("these flags ask for over {} rows. Raise --stepbytes.", kMaxRows);
}

std::vector<size_t> list_sizes(const BenchOptions& options) {
  const size_t min = options.min_bytes.value_or(std::min(kDefaultMinBytes, options.max_bytes.value_or(SIZE_MAX)));
  const size_t max = options.max_bytes.value_or(std::max(kDefaultMaxBytes, min));
  if (min > max) throw usage_error("--minbytes ({}) is above --maxbytes ({}). Swap them, or change one.", min, max);

  std::vector<size_t> sizes{min};
  if (const std::optional<size_t> step = options.step_bytes) {
    limit_rows((max - min) / *step);
    while (max - sizes.back() >= *step) sizes.push_back(sizes.back() + *step);
  } else {
    if (min == 0 && max > 0) sizes.push_back(1);
    const size_t factor = options.step_factor;
    while (max > 0 && sizes.back() <= max / factor) sizes.push_back(sizes.back() * factor);
  }
  return sizes;
}

std::vector<std::optional<int>> list_roots(const BenchOptions& options, int ranks) {
  if (options.root && *options.root >= ranks) {
    throw usage_error("--root {} is not a rank of this job. Give 0 to {}, or all.", *options.root, ranks - 1);
  }
  if (!options.collective->has_root()) return {std::nullopt};
  if (options.root) return {options.root};
  std::vector<std::optional<int>> roots(ranks);
  std::iota(roots.begin(), roots.end(), 0);
  return roots;
}

// Leaves out bitwise operations on floats, so that `all` means all that exist.
std::vector<std::pair<Type, std::optional<Op>>> list_arithmetic(const BenchOptions& options) {
  std::vector<std::pair<Type, std::optional<Op>>> pairs;
  for (const Type type : options.types) {
    if (!options.collective->reduces()) {
      pairs.emplace_back(type, std::nullopt);
      continue;
    }
    for (const Op op : options.ops) {
      if (!is_bitwise(op) || !is_float(type)) pairs.emplace_back(type, op);
    }
  }
  if (pairs.empty()) {
    throw usage_error("--op {} is bitwise, but {} is a float. Choose an integer type, such as --datatype int32.",
                      name_of(options.ops[0]), name_of(options.types[0]));
  }
  return pairs;
}

}  // namespace

std::vector<Case> list_cases(const BenchOptions& options, int ranks) {
  const std::vector<size_t> sizes = list_sizes(options);
  const std::vector<std::optional<int>> roots = list_roots(options, ranks);
  if (!options.plot_path.empty() && (!options.collective->moves_data() || sizes.back() == 0)) {
    throw usage_error("--plot draws against the size, but this {} moves no data. Drop --plot.",
                      options.collective->name);
  }
  if (!options.collective->moves_data()) return {Case{}};

  std::vector<Case> cases;
  size_t least_bytes = SIZE_MAX;
  for (const auto& [type, op] : list_arithmetic(options)) {
    const size_t unit = size_of(type) * options.collective->blocks(ranks);
    least_bytes = std::min(least_bytes, unit);
    for (const std::optional<int> root : roots) {
      // Sizes round down to whole elements. Those that become empty or equal to the previous one are dropped.
      size_t previous_count = 0;
      for (const size_t size : sizes) {
        const size_t count = size / unit;
        if (size == 0 || count != previous_count) cases.push_back({count * unit, count, type, op, root});
        previous_count = count;
      }
      limit_rows(cases.size());
    }
  }
  if (sizes.back() > 0 && sizes.back() < least_bytes) {
    throw usage_error("the largest size, {} B, is too small: this {} needs at least {} B. Raise the sizes.",
                      sizes.back(), options.collective->name, least_bytes);
  }
  return cases;
}

}  // namespace sennit::command
