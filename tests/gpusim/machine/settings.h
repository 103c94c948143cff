// The machine's environment variables. docs/simulator-model.md describes them.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace gpusim {

enum class Model { kStrong, kWeak, kStrict };

struct Settings {
  Model model = Model::kWeak;
  bool audits = false;
  std::chrono::duration<double> deadlock_time{10};
  bool lists_sites = false;
  std::string weakened_kernels;
  std::vector<size_t> weakened_sites;

  // Throws std::runtime_error for a value that it cannot read.
  static Settings from_environment();
};

}  // namespace gpusim
