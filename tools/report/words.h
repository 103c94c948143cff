// Text for people. Widths count characters of UTF-8.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sennit::command {

size_t width_of(std::string_view text);
// Ends in "..." if it was wider than `width`, which is at least 3.
std::string shortened(const std::string& text, size_t width);
// Breaks at spaces. A word that is too wide has a line to itself.
std::vector<std::string> wrapped(std::string_view text, size_t width);
// One line for each row, with its cells aligned on the left and `gap` spaces between them.
std::vector<std::string> aligned(const std::vector<std::vector<std::string>>& rows, size_t gap = 2);

// Leaves out the empty ones.
std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
// "1 GPU", "8 GPUs", "no GPU".
std::string counted(size_t count, std::string_view noun);
// "0.125", "12.5", "360".
std::string three_digits(double value);

}  // namespace sennit::command
