#include <algorithm>
#include <set>

#include "base/text.h"
#include "topology/detect/stand_in_machine.h"

namespace sennit::test {
namespace {

using topo::LinkLayer;
using topo::NodeKind;

void give_each_node_a_cpu(topo::Machine& machine) {
  // hwloc wants the CPUs to ascend through the packages.
  std::vector<int> nodes = machine.all_of(NodeKind::kCpu);
  const auto place_of = [&](int node) {
    return std::pair(machine.nodes[node].cpu.package, machine.nodes[node].cpu.numa);
  };
  std::stable_sort(nodes.begin(), nodes.end(), [&](int a, int b) { return place_of(a) < place_of(b); });
  std::set<int> numbers;
  for (const int node : nodes) numbers.insert(machine.nodes[node].cpu.numa);
  const bool are_numbered = numbers.size() == nodes.size() && !numbers.contains(-1);
  for (int ordinal = 0; ordinal < static_cast<int>(nodes.size()); ++ordinal) {
    topo::Cpu& cpu = machine.nodes[nodes[ordinal]].cpu;
    if (!are_numbered) cpu.numa = ordinal;
    if (cpu.package < 0) cpu.package = ordinal;
    cpu.cpus = std::to_string(ordinal);
    cpu.caches = {{cpu.cpus, 32 << 20}};
  }
}

void complete_ports(topo::Node& nic, int node) {
  for (topo::Port& port : nic.ports) {
    if (port.name.empty()) port.name = fmt::format("mlx5_{}", 100 + node);
    if (port.layer == LinkLayer::kUnknown) {
      port.layer = port.name.starts_with("e") ? LinkLayer::kEthernet : LinkLayer::kInfiniband;
    }
    if (port.layer != LinkLayer::kEthernet && port.number == 0) port.number = 1;
  }
}

}  // namespace

topo::Machine as_hardware(topo::Machine machine) {
  give_each_node_a_cpu(machine);
  for (int node = 0; node < static_cast<int>(machine.nodes.size()); ++node) {
    topo::Node& self = machine.nodes[node];
    complete_ports(self, node);
    const bool is_on_pci = self.kind == NodeKind::kGpu || self.kind == NodeKind::kPciSwitch ||
                           (self.kind == NodeKind::kNic && self.ports[0].layer != LinkLayer::kEthernet);
    if (is_on_pci && self.bus_id.empty())
      self.bus_id = fmt::format("{:04x}:{:02x}:00.0", 0xe0 + node / 256, node % 256);
    if (self.uplink.most_width == 0) self.uplink.most_width = self.uplink.width;
    if (self.kind != NodeKind::kGpu) continue;
    if (self.vendor_id == 0) self.vendor_id = self.gpu.gcn.empty() ? 0x10de : 0x1002;
    if (self.gpu.uuid.empty()) self.gpu.uuid = fmt::format("GPU-00000000-0000-0000-0000-{:012x}", self.gpu.index);
  }
  return machine;
}

topo::Machine flattened(const topo::Machine& machine) {
  topo::Machine flat;
  std::vector<int> moved(machine.nodes.size());
  for (const NodeKind kind : {NodeKind::kCpu, NodeKind::kGpu, NodeKind::kNic, NodeKind::kNvSwitch}) {
    for (const int node : machine.all_of(kind)) {
      moved[node] = flat.add(machine.nodes[node]);
      if (flat.nodes.back().parent != topo::kNoNode) flat.nodes.back().parent = 0;
    }
  }
  for (const topo::Link& link : machine.links) {
    flat.links.push_back({link.kind, moved[link.from], moved[link.to], link.lanes, link.lane_gbps});
  }
  return flat;
}

}  // namespace sennit::test
