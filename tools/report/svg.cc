#include "report/svg.h"

#include <fmt/core.h>

namespace sennit::command {

std::string svg_escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return safe;
}

std::string svg_box(double x, double y, double width, double height, const std::string& attributes) {
  return fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" {}/>\n", x, y, width, height,
                     attributes);
}

std::string svg_moved(double x, double y, const std::string& elements) {
  return fmt::format("<g transform=\"translate({:.1f} {:.1f})\">\n{}</g>\n", x, y, elements);
}

std::string svg_document(double width, double height, const std::string& title, const std::string& elements) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="12" fill="#1f2937">)"
      "\n<title>{2}</title>\n<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"white\"/>\n{3}</svg>\n",
      width, height, svg_escaped(title), elements);
}

}  // namespace sennit::command
