// Formatting for messages.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace sennit {

// "rank 2", or "ranks 0-1, 3". `ranks` ascends.
std::string name_ranks(const std::vector<int>& ranks);

// For quoting a message inside another.
inline std::string without_full_stop(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// Stores as much of `text` as fits, with a terminator.
template <size_t N>
void store_text(char (&field)[N], const std::string& text) {
  field[text.copy(field, N - 1)] = '\0';
}

// A field that came from another process may lack its terminator.
template <size_t N>
std::string text_in(const char (&field)[N]) {
  const std::string_view all(field, N);
  return std::string(all.substr(0, all.find('\0')));
}

}  // namespace sennit
