// The machine's environment variables. docs/simulator-model.md describes them.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace gpusim {

enum class Model { kStrong, kWeak, kStrict };

struct Settings {
  Model model = Model::kWeak;
  std::chrono::duration<double> deadlock_time{10};
  bool lists_sites = false;
  std::string weakened_kernels;
  std::optional<size_t> weakened_site;

  // Throws std::runtime_error for a value that it cannot read.
  static Settings from_environment();
};

}  // namespace gpusim
