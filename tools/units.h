// Sizes for people to read.
#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>

namespace sennit::command {

// "8 B", "64 KiB", "1.5 GiB".
inline std::string format_bytes(size_t bytes) {
  static constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < std::size(kUnits); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

}  // namespace sennit::command
