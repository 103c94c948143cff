// The parts of the picture, and the style that they share. Each part has its own top left corner at (0, 0).
#pragma once

#include <map>
#include <string>

#include "topo/survey.h"

namespace sennit::command::view {

struct Drawing {
  std::string svg;
  double width = 0;
  double height = 0;
};

struct Box {
  double x, y, width, height;
  double middle() const { return x + width / 2; }
  double bottom() const { return y + height; }
};

// CPUs at the top and devices at the bottom, each above all that hangs from it. Fills `boxes` for CPUs and GPUs.
Drawing draw_tree(const Survey& survey, double least_width, std::map<int, Box>& boxes);
// NVLink and its like, over that tree and below it. The height is the tree's and theirs together.
Drawing draw_fabric(const Survey& survey, const std::map<int, Box>& boxes, double tree_height);
// One small picture for each ring.
Drawing draw_rings(const Survey& survey, double width);

inline constexpr const char* kFabricColor = "#1a936f";
inline constexpr const char* kPcieColor = "#667085";
inline constexpr const char* kBetweenCpusColor = "#e07b00";
inline constexpr const char* kNetworkColor = "#1d63c9";
inline constexpr const char* kWarningColor = "#c8323c";
inline constexpr const char* kGpuPaint = R"(fill="#dff3ea" stroke="#1a936f")";

struct Type {
  double size;
  const char* color = "#1f2937";
  bool is_bold = false;
};
inline constexpr Type kNameType{13, "#1f2937", true};
inline constexpr Type kFactType{10, "#475467"};

// A guess that holds for the widest of the fonts.
double text_width(const std::string& text, Type type);
std::vector<std::string> lines_within(const std::string& text, Type type, double width);
// It escapes the text. `anchor` is "start", "middle" or "end".
std::string write(double x, double y, const std::string& text, Type type, const char* anchor = "middle");
std::string stroke(const char* color, double width);
// A warning's numbers, in red, about a point.
std::string badge(double x, double y, const std::string& numbers);
// The stroke of a link of so many lanes between two GPUs.
std::string mesh_stroke(const topo::Machine& machine, int lanes);

}  // namespace sennit::command::view
