// Line charts over message size, as SVG elements. Text is not escaped: it comes from the command's own tables.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sennit::command {

struct Stroke {
  std::string color;
  bool dashed;
};

struct Curve {
  struct Point {
    double bytes;  // above 0
    double value;
  };
  Stroke stroke;
  std::vector<Point> points;
};

// A labelled range of sizes, from `first_bytes` up to the next band.
struct Band {
  double first_bytes;
  double previous_bytes;                      // the last size of the band before; the border lies between the two
  std::pair<std::string, std::string> label;  // algorithm and protocol
};

struct Chart {
  static constexpr double kWidth = 560;
  static constexpr double kHeight = 390;

  std::string title;
  bool logarithmic;           // for times, in microseconds
  std::vector<Curve> curves;  // at least one point in all
  std::vector<Band> bands;

  std::string draw(double left, double top) const;
};

std::string svg_text(double x, double y, const std::string& text, const std::string& attributes = "");
std::string svg_line(double x1, double y1, double x2, double y2, const std::string& attributes);
std::string svg_attributes(const Stroke& stroke);

}  // namespace sennit::command
