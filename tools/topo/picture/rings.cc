// The GPUs keep their places on a circle in all the small pictures, so that the rings can be compared.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "report/chart.h"
#include "report/svg.h"
#include "report/words.h"
#include "topo/describe.h"
#include "topo/picture/picture.h"

namespace sennit::command::view {
namespace {

using Point = std::complex<double>;

constexpr double kDot = 10;  // a GPU's radius
constexpr size_t kMostRingsDrawn = 24;

// From the rim of one dot to that of another, curving towards `bend`.
std::string draw_arrow(Point from, Point bend, Point to, const char* color) {
  const auto unit = [](Point step) { return step / std::abs(step); };
  const Point start = from + kDot * unit(bend - from);
  const Point back = unit(bend - to);
  const Point tip = to + (kDot + 1) * back, base = tip + 7.0 * back, side = back * Point(0, 3.4);
  const auto at = [](Point point) { return fmt::format("{:.1f} {:.1f}", point.real(), point.imag()); };
  const Point control = std::abs(bend - to) < kDot + 8 ? base : bend;
  return fmt::format("<path d=\"M{}Q{} {}\" {}/>\n<path d=\"M{}L{}L{}z\" fill=\"{}\"/>\n", at(start), at(control),
                     at(base), stroke(color, 1.6), at(tip), at(base + side), at(base - side), color);
}

const char* color_of(topo::Distance distance) {
  return distance == topo::Distance::kNvlink ? kFabricColor
         : distance == topo::Distance::kSys  ? kBetweenCpusColor
                                             : kPcieColor;
}

// About (0, 0).
std::string draw_ring(const Survey& survey, const topo::Ring& ring, double radius) {
  const size_t count = ring.order.size();
  const auto outward = [&](int place) {
    return std::polar(1.0, std::numbers::pi * ((2 * place + 1) / static_cast<double>(count) - 0.5));
  };
  std::string svg;
  for (size_t hop = 0; hop + (survey.machines > 1 ? 1 : 0) < count; ++hop) {
    const int from = ring.order[hop], to = ring.order[(hop + 1) % count];
    const Point start = radius * outward(from), end = radius * outward(to), middle = (start + end) / 2.0;
    // A chord keeps clear of the dots that it passes, and the way back keeps clear of the way there.
    const bool are_neighbours = std::abs(from - to) == 1 || std::abs(from - to) + 1 == static_cast<int>(count);
    const double inward =
        are_neighbours ? 1 : std::clamp(2 * (radius - 21) / std::max(std::abs(middle), 1.0) - 1, 0.0, 1.0);
    const Point bend = count == 2 ? (end - start) * Point(0, -0.3) : inward * middle;
    svg += draw_arrow(start, bend, end, color_of(survey.routes.path(survey.gpus[from], survey.gpus[to]).distance));
  }
  if (survey.machines > 1) {
    const Point in = outward(ring.order.front()), out = outward(ring.order.back());
    const Point aside = count == 1 ? Point(0, 1) : 1;
    const double length = 2 * kDot + 17;
    svg += draw_arrow(radius * in + length * in * aside, radius * in + length / 2 * in * aside, radius * in,
                      kNetworkColor) +
           draw_arrow(radius * out, (radius + length / 2) * out, (radius + length) * out, kNetworkColor);
  }
  for (const int place : ring.order) {
    const Point at = radius * outward(place);
    svg += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" {}/>\n", at.real(), at.imag(), kDot, kGpuPaint) +
           write(at.real(), at.imag() + 3.6, std::to_string(survey.machine.nodes[survey.gpus[place]].gpu.index), {10});
  }
  return svg;
}

}  // namespace

Drawing draw_rings(const Survey& survey, double width) {
  const std::vector<topo::Ring>& rings = survey.rings.rings;
  const size_t drawn = std::min(rings.size(), kMostRingsDrawn);
  const bool spans = survey.machines > 1;
  const double radius = survey.gpus.size() == 1 ? 0 : std::max(40.0, 6.8 * static_cast<double>(survey.gpus.size()));
  const double reach = radius + kDot + (spans ? 18 : 2);
  const double least_width = std::max(2 * reach + 14, 140.0);
  const double cell_height = 2 * reach + (spans ? 66 : 42);
  const size_t most_across = std::max<size_t>(1, static_cast<size_t>(width / least_width));
  const size_t rows = (drawn + most_across - 1) / most_across;
  const size_t across = (drawn + rows - 1) / rows;
  const double cell_width = std::min(width / static_cast<double>(across), 1.4 * least_width);

  Drawing drawing{"", width, cell_height * static_cast<double>(rows)};
  for (size_t i = 0; i < drawn; ++i) {
    const topo::Ring& ring = rings[i];
    std::string svg = draw_ring(survey, ring, radius) +
                      write(0, reach + 14, fmt::format("ring {}: {} GB/s", i, three_digits(ring.gbps)), {12});
    svg += write(0, reach + 27, survey.order_phrase(ring), kFactType);
    if (ring.entry.node != topo::kNoNode) {
      svg += write(0, reach + 40, shortened(port_name(survey.machine, ring.entry), 18), {10, kNetworkColor});
    }
    if (const auto relay = survey.relay_of(ring))
      svg += write(0, reach + 52, fmt::format("out via GPU{}", *relay), {10, kNetworkColor});
    const size_t row = i / across;
    drawing.svg += svg_moved(cell_width * (static_cast<double>(i % across) + 0.5),
                             cell_height * static_cast<double>(row) + reach, svg);
  }
  if (drawn < rings.size()) {
    drawing.height += 16;
    drawing.svg += write(0, drawing.height - 4, fmt::format("and {} more", rings.size() - drawn), {12}, "start");
  }
  return drawing;
}

}  // namespace sennit::command::view
