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

std::string draw_arrow(Point from, Point to, const char* color) {
  const Point along = (to - from) / std::abs(to - from);
  const Point base = to - 7.0 * along;
  const Point side = along * Point(0, 3.4);
  return svg_line(from.real(), from.imag(), base.real(), base.imag(), stroke(color, 1.8)) +
         fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}L{:.1f} {:.1f}z\" fill=\"{}\"/>\n", to.real(), to.imag(),
                     (base + side).real(), (base + side).imag(), (base - side).real(), (base - side).imag(), color);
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
    const Point line = outward(to) - outward(from);
    const Point margin = line / std::abs(line) * (kDot + 1);
    const Point aside = count == 2 ? margin * Point(0, 0.45) : 0;  // there and back
    svg += draw_arrow(radius * outward(from) + margin + aside, radius * outward(to) - margin + aside,
                      color_of(survey.routes.path(survey.gpus[from], survey.gpus[to]).distance));
  }
  if (survey.machines > 1) {
    const Point in = outward(ring.order.front()), out = outward(ring.order.back());
    const Point aside = count == 1 ? in * Point(0, 5) : 0;
    svg += draw_arrow((radius + kDot + 17) * in + aside, (radius + kDot + 1) * in + aside, kNetworkColor) +
           draw_arrow((radius + kDot + 1) * out - aside, (radius + kDot + 17) * out - aside, kNetworkColor);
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
  const double radius = std::max(40.0, 6.6 * static_cast<double>(survey.gpus.size()));
  const double reach = radius + kDot + (spans ? 18 : 2);
  const double least_width = std::max(2 * reach + 14, 140.0);
  const double cell_height = 2 * reach + (spans ? 56 : 30);
  const size_t most_across = std::max<size_t>(1, static_cast<size_t>(width / least_width));
  const size_t rows = (drawn + most_across - 1) / most_across;
  const size_t across = (drawn + rows - 1) / rows;
  const double cell_width = std::min(width / static_cast<double>(across), 1.4 * least_width);

  Drawing drawing{"", width, cell_height * static_cast<double>(rows)};
  for (size_t i = 0; i < drawn; ++i) {
    const topo::Ring& ring = rings[i];
    std::string svg = draw_ring(survey, ring, radius) +
                      write(0, reach + 14, fmt::format("ring {}: {} GB/s", i, three_digits(ring.gbps)), {12});
    if (ring.entry.node != topo::kNoNode) {
      svg += write(0, reach + 28, shortened(port_name(survey.machine, ring.entry), 18), {10, kNetworkColor});
    }
    if (const auto relay = survey.relay_of(ring))
      svg += write(0, reach + 40, fmt::format("out via GPU{}", *relay), {10, kNetworkColor});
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
