#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "report/words.h"
#include "topo/describe.h"
#include "topo/gpu_list.h"
#include "topo/outline.h"

namespace sennit::command::view {
namespace {

using Cells = std::vector<std::vector<std::string>>;

// The lines after the first are indented to follow `lead`.
std::string hanging(const std::string& lead, const std::string& text) {
  const size_t indent = width_of(lead);
  const std::vector<std::string> lines = wrapped(text, std::max(kColumns, indent + 30) - indent);
  std::string all = lead + joined(lines, '\n' + std::string(indent, ' '));
  return all.erase(all.find_last_not_of(' ') + 1) + '\n';
}

// A table whose last column wraps.
std::string table_of(Cells rows) {
  std::vector<std::string> last;
  for (auto& row : rows) last.push_back(std::exchange(row.back(), "|"));
  std::string text;
  size_t row = 0;
  for (const std::string& line : aligned(rows)) text += hanging("  " + line.substr(0, line.size() - 1), last[row++]);
  return text;
}

void add_branches(const std::vector<Item>& items, const std::string& stem, Cells& rows) {
  for (const Item& item : items) {
    const bool is_last = &item == &items.back();
    const std::string mark = item.warnings.empty() ? "" : "<- warning " + warning_numbers(item);
    rows.push_back({stem + (is_last ? "└─ " : "├─ ") + item.name, item.bus_id, item.uplink,
                    joined({joined({joined(item.facts), item.detail}), mark}, "  ")});
    add_branches(item.children, stem + (is_last ? "   " : "│  "), rows);
  }
}

std::string tree_section(const Survey& survey) {
  const std::vector<Item> cpus = outline(survey);
  // One table for all CPUs, so that their columns agree.
  Cells rows;
  std::vector<size_t> ends;
  for (const Item& cpu : cpus) {
    add_branches(cpu.children, "", rows);
    ends.push_back(rows.size());
  }
  const std::vector<std::string> lines = aligned(rows);
  std::string text;
  for (size_t i = 0, row = 0; i < cpus.size(); ++i) {
    text += hanging(cpus[i].name + "  ", joined(cpus[i].facts));
    for (; row < ends[i]; ++row) text += lines[row] + '\n';
  }
  return text;
}

std::string nearest_section(const Survey& survey) {
  if (survey.gpus.empty() || survey.rails.empty()) return "";
  Cells rows;
  for (const int gpu : survey.gpus) {
    const topo::PortId port = survey.routes.nearest_port(gpu);
    const topo::GpuDirect direct = survey.routes.gpu_direct(gpu, port);
    const topo::Path path = survey.routes.path(gpu, port);
    rows.push_back({survey.machine.label(gpu), port_name(survey.machine, port), distance_code(survey.machine, path),
                    direct.pays ? "yes" : "no", direct.reason});
  }
  return "Each GPU's nearest NIC, and whether GPUDirect RDMA pays\n" + table_of(rows);
}

std::string rail_section(const Survey& survey) {
  if (survey.machines == 1 || survey.gpus.empty() || survey.rails.empty()) return "";
  Cells rows;
  for (const Rail& rail : survey.rails) {
    const std::string gpus = rail.gpus.empty()
                                 ? "no GPU"
                                 : (rail.gpus.size() > 1 ? "GPUs " : "GPU ") + gpu_numbers(survey.machine, rail.gpus);
    rows.push_back(
        {std::to_string(survey.routes.rail(rail.port)), port_name(survey.machine, rail.port), "nearest for " + gpus});
  }
  return "Rails, each of which joins one port of every machine\n" + table_of(rows);
}

std::string ring_section(const Survey& survey) {
  if (survey.gpus.empty()) return "";
  if (!survey.has_traffic()) return "Rings: none, since there is no link to cross\n";
  Cells rows;
  for (const topo::Ring& ring : survey.rings.rings) {
    const auto name = [&](topo::PortId id) { return id.node < 0 ? "" : port_name(survey.machine, id); };
    const std::optional<int> relay = survey.relay_of(ring);
    rows.push_back({std::to_string(rows.size()), three_digits(ring.gbps) + " GB/s",
                    joined({name(ring.entry), survey.order_phrase(ring), relay ? fmt::format("via {}", *relay) : "",
                            name(ring.exit)},
                           " > ")});
  }
  const std::string span = survey.machines > 1 ? fmt::format(" through {} machines", survey.machines) : "";
  return fmt::format("Rings{}: {}\n", span, survey.ring_total()) + table_of(rows) +
         hanging("  Bottleneck: ", survey.rings.total.bottleneck) +
         "  Rates are of payload, each way, and are worked out from the links, not measured.\n" +
         (survey.lacks_gpu_links() ? hanging("  ", kLacksGpuLinks) : "");
}

std::string warning_section(const Survey& survey) {
  if (survey.warnings.empty()) return "No warnings\n";
  std::string text = "Warnings\n";
  int number = 0;
  for (const Warning& warning : survey.warnings) text += hanging(fmt::format("  {}. ", ++number), warning.text());
  return text;
}

std::string remark_section(const Survey& survey) {
  std::string text;
  for (const std::string& remark : survey.remarks()) text += hanging("  - ", remark);
  return text.empty() ? "" : "Remarks\n" + text;
}

}  // namespace

std::string terminal_text(const Survey& survey) {
  return joined({joined({survey.machine.name, survey.contents()}, ": ") + '\n', tree_section(survey),
                 matrix_text(survey), nearest_section(survey), rail_section(survey), ring_section(survey),
                 warning_section(survey), remark_section(survey)},
                "\n");
}

}  // namespace sennit::command::view
