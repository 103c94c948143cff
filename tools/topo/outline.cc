#include "topo/outline.h"

#include <algorithm>
#include <tuple>

#include "report/words.h"
#include "topo/describe.h"

namespace sennit::command::view {
namespace {

constexpr size_t kShortestRun = 3;

Item item_of(const Survey& survey, int node, const std::string& name, std::vector<std::string> facts) {
  const topo::Node& self = survey.machine.nodes[node];
  std::erase(facts, "");
  Item item{node, self.kind, name, self.bus_id, pci_phrase(self.uplink), std::move(facts), "", {}, false, {}};
  for (size_t i = 0; i < survey.warnings.size(); ++i) {
    const Warning& warning = survey.warnings[i];
    for (size_t j = 0; j < warning.nodes.size(); ++j) {
      if (warning.nodes[j] != node || (warning.kind == "port_down" && warning.devices[j] != name)) continue;
      item.warnings.push_back(static_cast<int>(i) + 1);
    }
  }
  return item;
}

bool is_virtual(const Item& item) { return item.facts == std::vector<std::string>{"virtual"}; }

// Virtual interfaces come in runs, and so do virtual functions, which show as like NICs on one bus.
bool continues_run(const topo::Machine& machine, const Item& first, const Item& next) {
  if (next.kind != NodeKind::kNic || first.kind != next.kind || first.facts != next.facts) return false;
  if (is_virtual(first)) return true;
  const topo::Node& a = machine.nodes[first.node];
  const topo::Node& b = machine.nodes[next.node];
  const auto bus = [](const std::string& id) { return id.substr(0, id.rfind(':')); };
  return first.node != next.node && a.device_id == b.device_id && a.bus_id != b.bus_id &&
         bus(a.bus_id) == bus(b.bus_id) && (a.bus_id.back() != '0' || b.bus_id.back() != '0') &&
         first.uplink == next.uplink && first.warnings == next.warnings;
}

std::vector<Item> fold_runs(const topo::Machine& machine, const std::vector<Item>& items) {
  std::vector<Item> folded;
  for (size_t first = 0, end = 0; first < items.size(); first = end) {
    end = first + 1;
    while (end < items.size() && continues_run(machine, items[first], items[end])) ++end;
    Item& item = folded.emplace_back(items[first]);
    if (end - first < kShortestRun) {
      end = first + 1;
      continue;
    }
    item.detail = item.name + " to " + items[end - 1].name;
    item.name = counted(end - first, is_virtual(item) ? "interface" : "function");
  }
  return folded;
}

void add_items(const Survey& survey, int node, std::vector<Item>& items);

std::vector<Item> children_of(const Survey& survey, int parent) {
  const std::vector<topo::Node>& nodes = survey.machine.nodes;
  std::vector<Item> items;
  for (int node = parent + 1; node < static_cast<int>(nodes.size()); ++node) {
    if (nodes[node].parent == parent) add_items(survey, node, items);
  }
  return fold_runs(survey.machine, items);
}

void add_items(const Survey& survey, int node, std::vector<Item>& items) {
  const topo::Machine& machine = survey.machine;
  const topo::Node& self = machine.nodes[node];
  switch (self.kind) {
    case NodeKind::kNic:
      for (int place = 0; place < static_cast<int>(self.ports.size()); ++place) {
        const topo::Port& port = self.ports[place];
        items.push_back(item_of(survey, node, port_name(machine, {node, place}), port_facts(port)));
        items.back().is_idle = port.is_down || port.is_virtual;
      }
      return;
    case NodeKind::kGpu:
      items.push_back(item_of(survey, node, machine.label(node), {gpu_model(self), self.gpu.is_mig ? "MIG" : ""}));
      items.back().detail = links_phrase(machine, node);
      items.back().is_idle = !survey.is_chosen(node);
      if (items.back().is_idle) items.back().facts.emplace_back("not chosen");
      return;
    case NodeKind::kUnknown:
      items.push_back(item_of(survey, node, "device", {}));
      break;
    case NodeKind::kCpu:
      items.push_back(item_of(survey, node, machine.label(node), cpu_facts(self)));
      break;
    default:
      items.push_back(item_of(survey, node, self.kind == NodeKind::kHostBridge ? "host bridge" : "switch", {}));
  }
  items.back().children = children_of(survey, node);
}

}  // namespace

std::vector<Item> outline(const Survey& survey) {
  std::vector<int> cpus = survey.machine.all_of(NodeKind::kCpu);
  const auto place = [&](int node) {
    const topo::Cpu& cpu = survey.machine.nodes[node].cpu;
    return std::tuple(cpu.package, cpu.numa, node);
  };
  std::sort(cpus.begin(), cpus.end(), [&](int a, int b) { return place(a) < place(b); });
  std::vector<Item> items;
  for (const int cpu : cpus) add_items(survey, cpu, items);
  return items;
}

std::string warning_numbers(const Item& item) {
  std::string numbers;
  for (const int number : item.warnings) numbers = joined({numbers, std::to_string(number)});
  return numbers;
}

}  // namespace sennit::command::view
