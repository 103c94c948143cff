// A bar is as wide as all that hangs from it, so every PCIe link is a vertical line and none crosses another.
#include <fmt/core.h>

#include <algorithm>

#include "report/chart.h"
#include "report/svg.h"
#include "report/words.h"
#include "topo/describe.h"
#include "topo/outline.h"
#include "topo/picture/picture.h"

namespace sennit::command::view {
namespace {

constexpr double kSiblingGap = 8;
constexpr double kCpuGap = 22;
constexpr double kCpuHeight = 52;
constexpr double kBarHeight = 20;
constexpr double kLinkLength = 32;
constexpr double kLineHeight = 13;
constexpr size_t kLongestWord = 16;

struct Block {
  Item item;                       // without its children
  std::vector<std::string> lines;  // its name, then facts
  std::vector<Block> children;
  double width = 0;  // the least
  int bars = 0;      // in the longest chain below it
  int names = 1;     // among the lines

  bool is_bar() const { return item.kind == NodeKind::kHostBridge || item.kind == NodeKind::kPciSwitch; }
  bool is_device() const { return !is_bar() && item.kind != NodeKind::kCpu; }
  Type type_of(size_t line) const { return !is_bar() && static_cast<int>(line) < names ? kNameType : kFactType; }
};

std::vector<std::string> lines_for(const Item& item) {
  if (item.kind == NodeKind::kCpu) return {item.name, joined(item.facts)};
  std::vector<std::string> lines = {shortened(item.name, kLongestWord)};
  for (const std::string& fact : item.facts) {
    for (const std::string& line : wrapped(fact, 12)) lines.push_back(shortened(line, kLongestWord));
  }
  lines.resize(std::min<size_t>(lines.size(), 4));
  if (item.kind == NodeKind::kUnknown) lines.push_back(shortened(item.bus_id, kLongestWord));
  return lines;
}

// A NIC's ports share its link, and so its box if they are alike.
bool shares_box(const Item& a, const Item& b) {
  return a.node == b.node && a.facts == b.facts && a.warnings == b.warnings;
}

// Switches in a row, with like links, are drawn as one.
bool continues_chain(const Item& above) {
  if (above.kind != NodeKind::kPciSwitch || above.children.size() != 1) return false;
  const Item& below = above.children[0];
  return below.kind == above.kind && below.uplink == above.uplink && below.warnings == above.warnings;
}

Block block_for(const Item& item) {
  Block block{item, lines_for(item), {}};
  block.item.children.clear();
  const Item* last = &item;
  for (size_t chain = 2; continues_chain(*last); ++chain, last = last->children.data())
    block.lines = {counted(chain, "switch")};
  for (const Item& child : last->children) {
    Block next = block_for(child);
    if (block.children.empty() || !shares_box(block.children.back().item, child)) {
      block.children.push_back(std::move(next));
      continue;
    }
    Block& nic = block.children.back();
    nic.lines.insert(nic.lines.begin() + nic.names++, next.lines[0]);
    nic.width = std::max(nic.width, next.width);
  }
  double below = -kSiblingGap;
  for (const Block& child : block.children) {
    below += kSiblingGap + child.width;
    if (child.is_bar()) block.bars = std::max(block.bars, child.bars + 1);
  }
  block.width = std::max(below, 10 + text_width(item.uplink, kFactType));
  for (size_t i = 0; i < (block.is_device() ? block.lines.size() : 1); ++i) {
    block.width = std::max(block.width, 12 + text_width(block.lines[i], block.type_of(i)));
  }
  if (item.kind == NodeKind::kCpu)
    block.width = std::max(block.width, 16 + 0.7 * text_width(block.lines[1], kFactType));
  return block;
}

class TreePainter {
 public:
  TreePainter(double devices_top, std::map<int, Box>& boxes) : devices_top_(devices_top), boxes_(boxes) {}

  void paint(const Block& block, double x, double width, double parent_bottom) {
    const Item& item = block.item;
    const bool is_cpu = item.kind == NodeKind::kCpu;
    const double top = is_cpu ? 0 : block.is_device() ? devices_top_ : parent_bottom + kLinkLength;
    const double text_height = 12 + block.names + kLineHeight * static_cast<double>(block.lines.size());
    const Box box{x, top, width, is_cpu ? kCpuHeight : block.is_device() ? text_height : kBarHeight};
    if (!is_cpu) paint_link(item, box, parent_bottom);
    paint_box(block, box);
    if (is_cpu || item.kind == NodeKind::kGpu) boxes_[item.node] = box;
    drawing.height = std::max(drawing.height, box.bottom());

    double needed = 0;
    for (const Block& child : block.children) needed += child.width;
    const double room = width - kSiblingGap * (static_cast<double>(block.children.size()) - 1);
    for (const Block& child : block.children) {
      const double share = child.width * room / needed;
      const double used = child.is_device() ? std::min(share, std::max(child.width, 110.0)) : share;
      paint(child, x + (share - used) / 2, used, box.bottom());
      x += share + kSiblingGap;
    }
  }

  Drawing drawing;

 private:
  void paint_link(const Item& item, const Box& box, double parent_bottom) {
    drawing.svg += svg_line(box.middle(), parent_bottom, box.middle(), box.y, stroke(kPcieColor, 1.5));
    if (item.uplink.empty()) return;
    const double width = text_width(item.uplink, kFactType);
    drawing.svg += svg_box(box.middle() - width / 2, box.y - 23, width, 13, R"(fill="white")") +
                   write(box.middle(), box.y - 13, item.uplink, kFactType);
  }

  void paint_box(const Block& block, const Box& box) {
    const Item& item = block.item;
    const char* paint = item.is_idle                  ? R"(fill="white" stroke="#98a2b3" stroke-dasharray="4 3")"
                        : item.kind == NodeKind::kCpu ? R"(fill="#fdf0dd" stroke="#e07b00")"
                        : item.kind == NodeKind::kGpu ? kGpuPaint
                        : item.kind == NodeKind::kNic ? R"(fill="#e3edfb" stroke="#1d63c9")"
                                                      : R"(fill="#eef2f7" stroke="#98a2b3")";
    drawing.svg += svg_box(box.x, box.y, box.width, box.height, fmt::format(R"(rx="5" {})", paint));
    std::vector<std::string> lines = block.lines;
    double y = box.y + (block.is_bar() ? 0.5 : 4);
    if (item.kind == NodeKind::kCpu) {
      lines = lines_within(lines[1], kFactType, box.width - 8);
      lines.resize(std::min<size_t>(lines.size(), 2));
      y += kLineHeight / 2 * static_cast<double>(2 - lines.size());
      lines.insert(lines.begin(), item.name);
    }
    for (size_t i = 0; i < lines.size(); ++i) {
      y += block.type_of(i).is_bold ? kLineHeight + 1 : kLineHeight;
      drawing.svg += write(box.middle(), y, lines[i], block.type_of(i));
    }
    if (item.warnings.empty()) return;
    drawing.svg += svg_box(box.x, box.y, box.width, box.height, R"(rx="5" )" + stroke(kWarningColor, 2)) +
                   badge(box.x + 6, box.y - 1, warning_numbers(item));
  }

  double devices_top_;
  std::map<int, Box>& boxes_;
};

}  // namespace

Drawing draw_tree(const Survey& survey, double least_width, std::map<int, Box>& boxes) {
  std::vector<Block> cpus;
  double needed = 0;
  int bars = 0;
  for (const Item& item : outline(survey)) {
    cpus.push_back(block_for(item));
    needed += cpus.back().width;
    bars = std::max(bars, cpus.back().bars);
  }
  const double gaps = kCpuGap * (static_cast<double>(cpus.size()) - 1);
  const double stretch = std::max(1.0, (least_width - gaps) / needed);
  TreePainter painter(kCpuHeight + kLinkLength + bars * (kBarHeight + kLinkLength), boxes);
  double x = 0;
  for (const Block& cpu : cpus) {
    if (x > 0)
      painter.drawing.svg += svg_line(x - kCpuGap, kCpuHeight / 2, x, kCpuHeight / 2, stroke(kBetweenCpusColor, 3));
    painter.paint(cpu, x, cpu.width * stretch, 0);
    x += cpu.width * stretch + kCpuGap;
  }
  painter.drawing.width = std::max(least_width, needed + gaps);
  return painter.drawing;
}

}  // namespace sennit::command::view
