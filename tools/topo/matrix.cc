// GPUs across; GPUs and usable ports down, where long names cost least.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/words.h"
#include "topo/describe.h"
#include "topo/survey.h"

namespace sennit::command::view {
namespace {

constexpr size_t kMostGpusAcross = 16;

struct Pairs {
  const Survey& survey;
  std::vector<std::string> rows;
  std::vector<std::vector<topo::Path>> paths;  // by row, then by GPU
};

enum class Layout : uint8_t { kWithRates, kPlain, kTight };

std::vector<std::string> block_of(const Pairs& pairs, size_t first, Layout layout) {
  const topo::Machine& machine = pairs.survey.machine;
  const std::vector<int>& gpus = pairs.survey.gpus;
  const size_t end = std::min(first + kMostGpusAcross, gpus.size());
  std::vector<std::vector<std::string>> cells = {{layout == Layout::kTight ? "  GPU" : ""}};
  for (const std::string& row : pairs.rows) cells.push_back({"  " + shortened(row, 16)});
  for (size_t column = first; column < end; ++column) {
    std::vector<std::vector<std::string>> parts;
    for (const auto& row : pairs.paths) {
      const topo::Path& path = row[column];
      const bool has_rate = layout == Layout::kWithRates && path.distance != topo::Distance::kSelf;
      const std::string rate = path.gbps < 1 ? fmt::format("{:.1f}", path.gbps) : fmt::format("{:.0f}", path.gbps);
      parts.push_back({distance_code(machine, path), has_rate ? rate : ""});
    }
    cells[0].push_back(machine.label(gpus[column]).substr(layout == Layout::kTight ? 3 : 0));
    size_t row = 0;
    for (const std::string& cell : aligned(parts, 1)) cells[++row].push_back(cell);
  }
  return aligned(cells, layout == Layout::kTight ? 1 : 2);
}

bool fits(const std::vector<std::string>& lines) {
  return std::all_of(lines.begin(), lines.end(), [](const std::string& line) { return width_of(line) <= kColumns; });
}

std::string meaning_of(const std::string& code, const topo::Path& path) {
  constexpr const char* kMeanings[] = {"through one PCIe switch", "through several PCIe switches",
                                       "through a PCIe host bridge", "between host bridges of one NUMA node",
                                       "between NUMA nodes"};
  if (path.distance == topo::Distance::kNvlink) {
    return "over " + lanes_phrase(code[0] == 'X' ? topo::LinkKind::kXgmi : topo::LinkKind::kNvlink, path.nvlinks);
  }
  return kMeanings[static_cast<int>(path.distance) - static_cast<int>(topo::Distance::kPix)];
}

std::vector<std::string> legend_of(const Pairs& pairs, bool with_rates) {
  struct Entry {
    const topo::Path* path;
    double least, most;
  };
  std::map<std::pair<topo::Distance, int>, Entry> entries;
  for (const auto& row : pairs.paths) {
    for (const topo::Path& path : row) {
      if (path.distance == topo::Distance::kSelf) continue;
      Entry& entry = entries.insert({{path.distance, -path.nvlinks}, {&path, path.gbps, path.gbps}}).first->second;
      entry = {&path, std::min(entry.least, path.gbps), std::max(entry.most, path.gbps)};
    }
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& [key, entry] : entries) {
    const std::string code = distance_code(pairs.survey.machine, *entry.path);
    rows.push_back(
        {"  " + code, meaning_of(code, *entry.path), with_rates ? rate_range(entry.least, entry.most) + " GB/s" : ""});
  }
  return aligned(rows);
}

}  // namespace

std::string matrix_text(const Survey& survey) {
  Pairs pairs{survey, {}, {}};
  const auto add_row = [&](const std::string& name, int node, int port) {
    pairs.rows.push_back(name);
    auto& paths = pairs.paths.emplace_back();
    for (const int gpu : survey.gpus) paths.push_back(survey.routes.path(gpu, node, port));
  };
  for (const int gpu : survey.gpus) add_row(survey.machine.label(gpu), gpu, -1);
  for (const topo::PortId id : survey.routes.usable_ports()) add_row(port_name(survey.machine, id), id.node, id.port);
  if (survey.gpus.empty() || pairs.rows.size() == 1) return "";
  const Layout layout = fits(block_of(pairs, 0, Layout::kWithRates)) ? Layout::kWithRates
                        : fits(block_of(pairs, 0, Layout::kPlain))   ? Layout::kPlain
                                                                     : Layout::kTight;
  std::string text = layout == Layout::kWithRates ? "Paths, and the GB/s of each when it is alone\n" : "Paths\n";
  for (size_t first = 0; first < survey.gpus.size(); first += kMostGpusAcross) {
    text += joined(block_of(pairs, first, layout), "\n") + "\n\n";
  }
  return text + joined(legend_of(pairs, layout != Layout::kWithRates), "\n") + '\n';
}

}  // namespace sennit::command::view
