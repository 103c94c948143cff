#include "topology/machine.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace sennit::topo {
namespace {

// CPUs without a NUMA number share out those that no other has.
int cpu_number(const std::vector<Node>& nodes, int node) {
  if (nodes[node].cpu.numa >= 0) return nodes[node].cpu.numa;
  std::vector<int> taken;
  int number = 0;
  for (int other = 0; other < static_cast<int>(nodes.size()); ++other) {
    if (nodes[other].cpu.numa >= 0) taken.push_back(nodes[other].cpu.numa);
    if (other < node && nodes[other].kind == NodeKind::kCpu && nodes[other].cpu.numa < 0) ++number;
  }
  std::sort(taken.begin(), taken.end());
  for (const int numa : taken) number += numa <= number ? 1 : 0;
  return number;
}

}  // namespace

int Machine::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

void Machine::drop(const std::vector<bool>& is_absent) {
  std::vector<bool> is_needed(is_absent.size());
  std::erase_if(links, [&](const Link& link) { return is_absent[link.from] || is_absent[link.to]; });
  for (const Link& link : links) is_needed[link.from] = is_needed[link.to] = true;
  for (size_t at = is_absent.size(); at-- > 0;) {
    const Node& node = nodes[at];
    const bool only_joins =
        node.kind == NodeKind::kHostBridge || node.kind == NodeKind::kPciSwitch || node.kind == NodeKind::kNvSwitch;
    if (!only_joins) is_needed[at] = !is_absent[at];
    if (is_needed[at] && node.parent != kNoNode) is_needed[node.parent] = true;
  }
  std::vector<int> renumbered;
  for (Node& node : std::exchange(nodes, {})) {
    if (node.parent != kNoNode) node.parent = renumbered[node.parent];
    renumbered.push_back(is_needed[renumbered.size()] ? add(std::move(node)) : kNoNode);
  }
  for (Link& link : links) {
    link.from = renumbered[link.from];
    link.to = renumbered[link.to];
  }
}

std::vector<int> Machine::all_of(NodeKind kind) const {
  std::vector<int> found;
  for (int node = 0; node < static_cast<int>(nodes.size()); ++node) {
    if (nodes[node].kind == kind) found.push_back(node);
  }
  if (kind == NodeKind::kGpu) {
    std::stable_sort(found.begin(), found.end(), [&](int a, int b) { return nodes[a].gpu.index < nodes[b].gpu.index; });
  }
  return found;
}

int Machine::find_bus_id(const std::string& bus_id) const {
  const auto found = std::find_if(nodes.begin(), nodes.end(), [&](const Node& node) { return node.bus_id == bus_id; });
  return bus_id.empty() || found == nodes.end() ? kNoNode : static_cast<int>(found - nodes.begin());
}

int Machine::cpu_of(int node) const {
  while (nodes[node].parent != kNoNode) node = nodes[node].parent;
  return nodes[node].kind == NodeKind::kCpu ? node : kNoNode;
}

std::string Machine::label(int node) const {
  const Node& self = nodes[node];
  const auto ordinal = std::count_if(nodes.begin(), nodes.begin() + node, [&](auto& n) { return n.kind == self.kind; });
  const std::string place = self.bus_id.empty() ? std::to_string(ordinal) : self.bus_id;
  switch (self.kind) {
    case NodeKind::kCpu:
      return fmt::format("CPU{}", cpu_number(nodes, node));
    case NodeKind::kHostBridge:
      return "host bridge " + place;
    case NodeKind::kPciSwitch:
      return "PCIe switch " + place;
    case NodeKind::kGpu:
      return fmt::format("GPU{}", self.gpu.index);
    case NodeKind::kNic:
      return self.ports.empty() || self.ports[0].name.empty() ? fmt::format("NIC{}", ordinal) : self.ports[0].name;
    case NodeKind::kNvSwitch:
      return "NVSwitch";
    case NodeKind::kUnknown:
      break;
  }
  return "device " + place;
}

}  // namespace sennit::topo
