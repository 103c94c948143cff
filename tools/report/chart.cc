#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "units.h"

namespace sennit::command {
namespace {

// The plotting area, within a chart.
constexpr double kLeft = 64;
constexpr double kRight = Chart::kWidth - 20;
constexpr double kTop = 30;
constexpr double kBottom = Chart::kHeight - 46;
constexpr double kCharacterWidth = 6.5;
constexpr const char* kGrid = R"(stroke="#dde1e6")";

// Maps [low, high] onto [from, to] on the page. A logarithmic axis holds logarithms.
struct Axis {
  double low, high, step, from, to;
  double place(double value) const { return from + (value - low) / (high - low) * (to - from); }
  int steps() const { return static_cast<int>(std::floor((high - low) / step + 1e-6)); }
};

template <typename Get>
std::pair<double, double> range_of(const std::vector<Curve>& curves, Get get) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const Curve& curve : curves) {
    for (const Curve::Point& point : curve.points) {
      least = std::min(least, get(point));
      most = std::max(most, get(point));
    }
  }
  return {least, most};
}

Axis size_axis(const std::vector<Curve>& curves) {
  const auto [least, most] = range_of(curves, [](Curve::Point point) { return std::log2(point.bytes); });
  const double margin = least == most ? 1 : 0;
  const double low = std::max(std::floor(least) - margin, 0.0);
  const double high = std::ceil(most) + margin;
  return {low, high, std::ceil((high - low) / 8), kLeft, kRight};
}

Axis value_axis(const std::vector<Curve>& curves, bool logarithmic) {
  const auto [least, most] = range_of(curves, [](Curve::Point point) { return point.value; });
  if (logarithmic) return {std::floor(std::log10(least)), std::floor(std::log10(most)) + 1, 1, kBottom, kTop};
  // Steps of 1, 2 or 5 times a power of ten, and at most eight of them. The bands' labels go above the curves.
  const double top = 1.12 * most;
  const double decade = std::pow(10, std::floor(std::log10(top / 8)));
  const double step = decade * (top <= 16 * decade ? 2 : top <= 40 * decade ? 5 : 10);
  return {0, std::ceil(top / step) * step, step, kBottom, kTop};
}

std::string draw_bands(const std::vector<Band>& bands, const Axis& x) {
  const auto border = [&](size_t i) {
    if (i == 0 || i == bands.size()) return i == 0 ? kLeft : kRight;
    return x.place((std::log2(bands[i].previous_bytes) + std::log2(bands[i].first_bytes)) / 2);
  };
  std::string svg;
  for (size_t i = 0; i < bands.size(); ++i) {
    const double width = border(i + 1) - border(i);
    svg += fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)", border(i), kTop, width,
                       kBottom - kTop, i % 2 ? "#eef2f7" : "#ffffff");
    const double middle = border(i) + width / 2;
    const auto& [algorithm, protocol] = bands[i].label;
    const std::string style = R"(font-size="11" fill="#667085" )";
    if (width > kCharacterWidth * static_cast<double>(std::max(algorithm.size(), protocol.size()))) {
      svg += svg_text(middle, kTop + 14, algorithm, style + R"(text-anchor="middle")");
      svg += svg_text(middle, kTop + 27, protocol, style + R"(text-anchor="middle")");
    } else if (width > 2 * kCharacterWidth) {
      svg += svg_text(middle, kTop + 6, fmt::format("{}, {}", algorithm, protocol),
                      style + fmt::format(R"svg(dy="4" transform="rotate(90 {:.1f} {})")svg", middle, kTop + 6));
    }
  }
  return svg;
}

std::string format_time(double microseconds) {
  if (microseconds < 1e3) return fmt::format("{:g} µs", microseconds);
  return microseconds < 1e6 ? fmt::format("{:g} ms", microseconds / 1e3) : fmt::format("{:g} s", microseconds / 1e6);
}

std::string draw_axes(const Axis& x, const Axis& y, bool logarithmic) {
  std::string svg;
  for (int i = 0; i <= x.steps(); ++i) {
    const double at = x.high - i * x.step;
    svg += svg_line(x.place(at), kBottom, x.place(at), kBottom + 5, R"(stroke="#667085")");
    svg +=
        svg_text(x.place(at), kBottom + 19, format_bytes(size_t{1} << static_cast<int>(at)), R"(text-anchor="middle")");
  }
  for (int i = 0; i <= y.steps(); ++i) {
    const double at = y.low + i * y.step;
    svg += svg_line(kLeft, y.place(at), kRight, y.place(at), kGrid);
    const std::string label = logarithmic ? format_time(std::pow(10, at)) : fmt::format("{:g}", at);
    svg += svg_text(kLeft - 8, y.place(at) + 4, label, R"(text-anchor="end")");
  }
  svg += svg_line(kLeft, kBottom, kRight, kBottom, R"(stroke="#667085")");
  return svg + svg_text((kLeft + kRight) / 2, kBottom + 39, "message size", R"(text-anchor="middle")");
}

std::string draw_curve(const Curve& curve, const Axis& x, const Axis& y, bool logarithmic) {
  std::string corners;
  std::string dots;
  for (const Curve::Point& point : curve.points) {
    const double across = x.place(std::log2(point.bytes));
    const double down = y.place(logarithmic ? std::log10(point.value) : point.value);
    corners += fmt::format("{:.1f},{:.1f} ", across, down);
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"/>)", across, down);
  }
  return fmt::format("<polyline points=\"{}\" fill=\"none\" {}/>\n<g fill=\"{}\" stroke=\"{}\">{}</g>\n", corners,
                     svg_attributes(curve.stroke), curve.stroke.dashed ? "white" : curve.stroke.color,
                     curve.stroke.color, dots);
}

}  // namespace

std::string Chart::draw(double left, double top) const {
  const Axis x = size_axis(curves);
  const Axis y = value_axis(curves, logarithmic);
  std::string svg = fmt::format("<g transform=\"translate({} {})\">\n", left, top);
  svg += svg_text(kLeft, kTop - 12, title, R"(font-size="14" font-weight="bold")");
  svg += draw_bands(bands, x) + draw_axes(x, y, logarithmic);
  // Backwards, so that the first curve lies on top.
  for (size_t i = curves.size(); i-- > 0;) svg += draw_curve(curves[i], x, y, logarithmic);
  return svg + "</g>\n";
}

std::string svg_text(double x, double y, const std::string& text, const std::string& attributes) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, text);
}

std::string svg_line(double x1, double y1, double x2, double y2, const std::string& attributes) {
  return fmt::format("<line x1=\"{:.1f}\" y1=\"{:.1f}\" x2=\"{:.1f}\" y2=\"{:.1f}\" {}/>\n", x1, y1, x2, y2,
                     attributes);
}

std::string svg_attributes(const Stroke& stroke) {
  return fmt::format(R"(stroke="{}" stroke-linejoin="round" {})", stroke.color,
                     stroke.dashed ? R"(stroke-width="1.5" stroke-dasharray="5 3")" : R"(stroke-width="2")");
}

}  // namespace sennit::command
