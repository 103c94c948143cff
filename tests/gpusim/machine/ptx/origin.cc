#include "gpusim/machine/ptx/origin.h"

#include <algorithm>
#include <unordered_map>

namespace gpusim {
namespace {

// Takes the text up to `end`, and the `end` too, off the front of `text`.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view front = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), front.size() + end.size()));
  return front;
}

}  // namespace

// nvcc writes `.loc FILE LINE COLUMN, function_name LABEL, inlined_at FILE LINE COLUMN`. The caller's own `.loc` is the
// latest one with that position.
Origins::Origins(std::string_view text) {
  std::unordered_map<std::string_view, int> latest_at;
  while (!text.empty()) {
    std::string_view rest = take_until(text, "\n");
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t")));
    if (rest.starts_with(".file\t")) {
      rest.remove_prefix(rest.rfind('\t') + 1);
      const std::string_view file = take_until(rest, " \"");
      path_of_file_[file] = take_until(rest, "\"");
    } else if (rest.starts_with(".loc\t")) {
      rest.remove_prefix(rest.rfind('\t') + 1);
      std::string_view position = take_until(rest, ",");
      take_until(rest, "inlined_at ");
      const auto found = latest_at.find(rest);
      const int caller = rest.empty() || found == latest_at.end() ? -1 : found->second;
      // Optimisation sometimes drops a location's callers.
      if (caller >= 0 || !latest_at.contains(position)) latest_at[position] = static_cast<int>(locations_.size());
      const std::string_view file = take_until(position, " ");
      locations_.push_back({file, take_until(position, " "), caller});
    }
  }
}

std::string Origins::of(std::string_view statement) const {
  const auto after = std::partition_point(locations_.begin(), locations_.end(), [&](const Location& location) {
    return location.file.data() < statement.data();
  });
  std::string origin;
  for (auto i = static_cast<int>(after - locations_.begin()) - 1; i >= 0; i = locations_[i].caller) {
    const auto path = path_of_file_.find(locations_[i].file);
    if (path != path_of_file_.end()) origin.append(" at ").append(path->second).append(":").append(locations_[i].line);
  }
  return origin;
}

}  // namespace gpusim
