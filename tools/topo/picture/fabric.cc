#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/chart.h"
#include "report/svg.h"
#include "report/words.h"
#include "topo/describe.h"
#include "topo/picture/picture.h"

namespace sennit::command::view {
namespace {

constexpr Type kFabricType{10, "#11694f"};

// Where the link to `peer` leaves the GPU. Farther peers get the inner pins, so that arcs nest and do not cross there.
double pin_of(const topo::Machine& machine, const std::map<int, Box>& boxes, int gpu, int peer) {
  const Box& box = boxes.at(gpu);
  const auto turn = [&](int other) { return std::pair(boxes.at(other).x > box.x, -boxes.at(other).x); };
  double before = 0, all = 0;
  for (const topo::Link& link : machine.links) {
    if (machine.nodes[link.to].kind != NodeKind::kGpu || (link.from != gpu && link.to != gpu)) continue;
    ++all;
    if (turn(link.from + link.to - gpu) < turn(peer)) ++before;
  }
  return box.x + box.width * (before + 1) / (all + 1);
}

void draw_arc(const topo::Machine& machine, const std::map<int, Box>& boxes, const topo::Link& link, double floor,
              Drawing& drawing) {
  const double from = pin_of(machine, boxes, link.from, link.to);
  const double to = pin_of(machine, boxes, link.to, link.from);
  const double span = std::abs(to - from);
  const double depth = 0.9 * std::pow(span, 0.75);
  drawing.svg += fmt::format("<path d=\"M{:.1f} {:.1f}V{:.1f}A{:.1f} {:.1f} 0 0 {} {:.1f} {:.1f}V{:.1f}\" {}/>\n", from,
                             boxes.at(link.from).bottom(), floor, span / 2, depth, from < to ? 0 : 1, to, floor,
                             boxes.at(link.to).bottom(), mesh_stroke(machine, link.lanes));
  drawing.height = std::max(drawing.height, floor + depth + 2);
}

// Along the GPU's right side, over any switches between.
std::string draw_cpu_link(const Box& gpu, const Box& cpu) {
  const double x = gpu.x + gpu.width - 5;
  return svg_line(x, gpu.y, std::clamp(x, cpu.x + 5, cpu.x + cpu.width - 5), cpu.bottom(), stroke(kFabricColor, 3));
}

void draw_nvswitch(const Survey& survey, const std::map<int, Box>& boxes, double floor, Drawing& drawing) {
  const double top = floor + 50;
  double left = HUGE_VAL, right = 0;
  for (const topo::Link& link : survey.machine.links) {
    if (survey.machine.nodes[link.to].kind != NodeKind::kNvSwitch) continue;
    const Box& gpu = boxes.at(link.from);
    const double gbps = topo::link_rate(survey.machine, link).gbps;
    drawing.svg += svg_line(gpu.middle(), gpu.bottom(), gpu.middle(), top, stroke(kFabricColor, 3)) +
                   svg_box(gpu.middle() - 4, top - 38, 8, 27, R"(fill="white")") +
                   write(gpu.middle(), top - 27, counted(link.lanes, "link"), kFabricType) +
                   write(gpu.middle(), top - 15, three_digits(gbps) + " GB/s", kFabricType);
    left = std::min(left, gpu.x);
    right = std::max({right, gpu.x + gpu.width, gpu.x + 76});
  }
  if (right == 0) return;
  drawing.svg += svg_box(left, top, right - left, 28, fmt::format(R"(rx="5" fill="{}")", kFabricColor)) +
                 write((left + right) / 2, top + 19, "NVSwitch", {13, "white", true});
  drawing.height = std::max(drawing.height, top + 28);
}

}  // namespace

std::string mesh_stroke(const topo::Machine& machine, int lanes) {
  std::set<int> widths;
  for (const topo::Link& link : machine.links) {
    if (machine.nodes[link.to].kind == NodeKind::kGpu) widths.insert(link.lanes);
  }
  if (widths.size() == 1) return stroke(kFabricColor, machine.links.size() > 20 ? 1.5 : 3);
  return stroke(kFabricColor, 1.2 + 2.6 * (lanes - *widths.begin()) / (*widths.rbegin() - *widths.begin()));
}

Drawing draw_fabric(const Survey& survey, const std::map<int, Box>& boxes, double tree_height) {
  const topo::Machine& machine = survey.machine;
  Drawing drawing{"", 0, tree_height};
  for (const topo::Link& link : machine.links) {
    const NodeKind end = machine.nodes[link.to].kind;
    if (end == NodeKind::kGpu) draw_arc(machine, boxes, link, tree_height, drawing);
    if (end == NodeKind::kCpu) drawing.svg += draw_cpu_link(boxes.at(link.from), boxes.at(link.to));
  }
  draw_nvswitch(survey, boxes, tree_height, drawing);
  return drawing;
}

}  // namespace sennit::command::view
