// SVG beyond the elements of chart.h.
#pragma once

#include <string>
#include <string_view>

namespace sennit::command {

// Printable text, as an element's content.
std::string svg_escaped(std::string_view text);
std::string svg_box(double x, double y, double width, double height, const std::string& attributes);
std::string svg_moved(double x, double y, const std::string& elements);
// A whole file, with a white ground.
std::string svg_document(double width, double height, const std::string& title, const std::string& elements);

}  // namespace sennit::command
