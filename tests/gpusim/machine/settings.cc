#include "gpusim/machine/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace gpusim {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

[[noreturn]] void refuse(const char* name, const char* expected) {
  throw std::runtime_error(std::string(name) + " is \"" + std::string(variable(name)) + "\". Set it to " + expected +
                           ".");
}

template <class T>
bool read_whole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  if (const std::string_view model = variable("GPUSIM_MEMORY"); !model.empty() && model != "weak") {
    if (model != "strong" && model != "strict" && model != "audited") {
      refuse("GPUSIM_MEMORY", "strong, weak, strict or audited");
    }
    settings.audits = model == "audited";
    settings.model = model == "strong" ? Model::kStrong : Model::kStrict;
  }
  if (const std::string_view text = variable("GPUSIM_DEADLOCK_SECONDS"); !text.empty()) {
    double seconds = 0;
    if (!read_whole(text, seconds) || !(seconds > 0)) refuse("GPUSIM_DEADLOCK_SECONDS", "a positive number");
    settings.deadlock_time = std::chrono::duration<double>(seconds);
  }
  const std::string_view weaken = variable("GPUSIM_WEAKEN");
  settings.lists_sites = weaken == "list";
  if (!weaken.empty() && !settings.lists_sites) {
    const size_t colon = weaken.rfind(':');
    for (size_t before = colon; before != weaken.size();) {
      const size_t end = std::min(weaken.find(',', before + 1), weaken.size());
      if (colon == std::string_view::npos ||
          !read_whole(weaken.substr(before + 1, end - before - 1), settings.weakened_sites.emplace_back())) {
        refuse("GPUSIM_WEAKEN", "list, or to PART_OF_KERNEL_NAME:NUMBER[,NUMBER...]");
      }
      before = end;
    }
    settings.weakened_kernels = weaken.substr(0, colon);
  }
  return settings;
}

}  // namespace gpusim
