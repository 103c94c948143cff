#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

// Where the statements of PTX that was made with -lineinfo come from. Points into the text.
class Origins {
 public:
  explicit Origins(std::string_view text);

  // " at FILE:LINE" for the statement and for each call through which it was inlined, innermost first.
  std::string of(std::string_view statement) const;

 private:
  struct Location {
    std::string_view file, line;
    int caller;  // in `locations_`, or -1
  };

  std::vector<Location> locations_;
  std::map<std::string_view, std::string_view> path_of_file_;
};

}  // namespace gpusim
