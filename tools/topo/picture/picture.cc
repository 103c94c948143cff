#include "topo/picture/picture.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/chart.h"
#include "report/svg.h"
#include "report/words.h"
#include "topo/describe.h"

namespace sennit::command::view {
namespace {

constexpr double kPageMargin = 28;
constexpr double kLeastWidth = 760;
constexpr Type kTitleType{20, "#1f2937", true};
constexpr Type kHeadingType{15, "#1f2937", true};
constexpr Type kBodyType{12};
constexpr Type kAsideType{12, kPcieColor};

// Parts, one below the other.
struct Page {
  double width;
  double bottom = 0;
  std::string svg;

  void add(const Drawing& part, double gap) {
    if (part.svg.empty()) return;
    svg += svg_moved(0, bottom + gap, part.svg);
    bottom += gap + part.height;
  }

  void add_text(const std::string& text, Type type, double gap, double indent = 0) {
    bottom += gap;
    for (const std::string& line : lines_within(text, type, width - indent)) {
      bottom += 1.35 * type.size;
      svg += write(indent, bottom - 0.3 * type.size, line, type, "start");
    }
  }
};

// Each stroke that the picture may hold, and its meaning.
std::vector<std::pair<std::string, std::string>> strokes_of(const Survey& survey) {
  const topo::Machine& machine = survey.machine;
  std::map<std::string, std::string> links;
  for (const topo::Link& link : machine.links) {
    const NodeKind end = machine.nodes[link.to].kind;
    const std::string meaning =
        fmt::format("{}{}: {} GB/s", lanes_phrase(link.kind, link.lanes), end == NodeKind::kCpu ? " to a CPU" : "",
                    three_digits(topo::link_rate(machine, link).gbps));
    links[end == NodeKind::kNvSwitch ? link_name(link.kind) : meaning] =
        end == NodeKind::kGpu ? mesh_stroke(machine, link.lanes) : stroke(kFabricColor, 3);
  }
  std::vector<std::pair<std::string, std::string>> strokes(links.begin(), links.end());
  strokes.emplace_back("PCIe", stroke(kPcieColor, 1.5));
  if (machine.all_of(NodeKind::kCpu).size() > 1) strokes.emplace_back("between CPUs", stroke(kBetweenCpusColor, 3));
  if (survey.machines > 1) strokes.emplace_back("network", stroke(kNetworkColor, 2));
  return strokes;
}

Drawing draw_legend(const Survey& survey, double width) {
  Drawing legend{"", width, 18};
  double x = 0;
  for (const auto& [meaning, style] : strokes_of(survey)) {
    const double length = 34 + text_width(meaning, kAsideType);
    if (x + length > width) {
      x = 0;
      legend.height += 18;
    }
    legend.svg += svg_line(x, legend.height - 9, x + 26, legend.height - 9, style) +
                  write(x + 34, legend.height - 5, meaning, kAsideType, "start");
    x += length + 20;
  }
  return legend;
}

}  // namespace

double text_width(const std::string& text, Type type) {
  double ems = 0;
  for (const char c : text) {
    const bool is_narrow = std::string_view(" .,:()-ijlftr").find(c) != std::string_view::npos;
    ems += is_narrow ? 0.36 : c >= 'A' && c <= 'Z' ? 0.72 : 0.64;
  }
  return ems * type.size * (type.is_bold ? 1.12 : 1);
}

std::vector<std::string> lines_within(const std::string& text, Type type, double width) {
  for (size_t columns = std::max<size_t>(width_of(text), 3);; columns = columns * 19 / 20) {
    std::vector<std::string> lines = wrapped(text, columns);
    bool fits = true;
    for (std::string& line : lines) {
      line = shortened(line, std::max<size_t>(columns, 3));
      fits = fits && text_width(line, type) <= width;
    }
    if (fits || columns <= 3) return lines;
  }
}

std::string write(double x, double y, const std::string& text, Type type, const char* anchor) {
  if (text.empty()) return "";
  return svg_text(x, y, svg_escaped(text),
                  fmt::format(R"(font-size="{}" fill="{}" text-anchor="{}"{})", type.size, type.color, anchor,
                              type.is_bold ? R"( font-weight="bold")" : ""));
}

std::string stroke(const char* color, double width) {
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="{}")", color, width);
}

std::string badge(double x, double y, const std::string& numbers) {
  constexpr Type kType{11, "white", true};
  const double width = text_width(numbers, kType) + 10;
  return svg_box(x - width / 2, y - 9, width, 18, fmt::format(R"(rx="9" fill="{}")", kWarningColor)) +
         write(x, y + 4, numbers, kType);
}

std::string svg_picture(const Survey& survey) {
  std::map<int, Box> boxes;
  const Drawing tree = draw_tree(survey, kLeastWidth, boxes);
  const Drawing fabric = draw_fabric(survey, boxes, tree.height);
  const std::string title = survey.machine.name.empty() ? survey.contents() : survey.machine.name;

  Page page{tree.width, 0, ""};
  page.add_text(title, kTitleType, 0);
  if (!survey.machine.name.empty()) page.add_text(survey.contents(), kAsideType, 2);
  page.add({tree.svg + fabric.svg, tree.width, fabric.height}, 16);
  page.add(draw_legend(survey, page.width), 14);
  if (survey.has_traffic()) {
    const std::string span = survey.machines > 1 ? fmt::format(" through {} machines", survey.machines) : "";
    page.add_text(fmt::format("{}{}: {}", counted(survey.rings.rings.size(), "ring"), span, survey.ring_total()),
                  kHeadingType, 20);
    page.add_text(fmt::format("Bottleneck: {}. Rates are worked out from the links, not measured.",
                              survey.rings.total.bottleneck),
                  kAsideType, 2);
    page.add(draw_rings(survey, page.width), 10);
  }
  if (!survey.warnings.empty()) page.add_text("Warnings", kHeadingType, 16);
  int number = 0;
  for (const Warning& warning : survey.warnings) {
    page.svg += badge(11, page.bottom + 16, std::to_string(++number));
    page.add_text(warning.text(), kBodyType, 8, 30);
  }
  page.bottom += 8;
  for (const std::string& remark : survey.remarks()) page.add_text(remark, {11, kPcieColor}, 2);
  return svg_document(page.width + 2 * kPageMargin, page.bottom + 2 * kPageMargin, title,
                      svg_moved(kPageMargin, kPageMargin, page.svg));
}

}  // namespace sennit::command::view
