// A matrix says only where two devices meet. Those that meet at a level or nearer form a group, and each group gets the
// bridge of that level. What NVLinks hide is taken to share as little as it can.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "topology/files/pci_ids.h"
#include "topology/files/smi.h"

namespace sennit::topo {
namespace {

using Groups = std::vector<int>;

Groups groups_within(const SmiMatrix& matrix, Meeting level) {
  return connected_groups(static_cast<int>(matrix.size()),
                          [&](int a, int b) { return matrix[a].cells[b].meeting <= level; });
}

// GPUs whose cells are all NV# show their NUMA node only by their affinity. A SYS between two groups outweighs that.
Groups numa_groups(const SmiMatrix& matrix) {
  Groups groups = groups_within(matrix, Meeting::kNode);
  const size_t count = matrix.size();
  std::vector<std::vector<bool>> are_apart(count, std::vector<bool>(count));
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = 0; b < count; ++b) {
      if (matrix[a].cells[b].meeting == Meeting::kSys) are_apart[groups[a]][groups[b]] = true;
    }
  }
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = 0; b < a; ++b) {
      const int kept = std::min(groups[a], groups[b]), merged = std::max(groups[a], groups[b]);
      if (kept == merged || are_apart[kept][merged]) continue;
      const bool have_numbers = matrix[a].numa >= 0 && matrix[b].numa >= 0;
      if (have_numbers ? matrix[a].numa != matrix[b].numa : matrix[a].cpus != matrix[b].cpus) continue;
      std::replace(groups.begin(), groups.end(), merged, kept);
      for (size_t other = 0; other < count; ++other) {
        if (are_apart[merged][other]) are_apart[kept][other] = are_apart[other][kept] = true;
      }
    }
  }
  return groups;
}

// By group.
std::map<int, int> add_numa_nodes(const SmiMatrix& matrix, const Groups& groups, Machine& machine) {
  std::map<int, Node> by_group;
  std::set<int> numbers;
  for (size_t row = 0; row < matrix.size(); ++row) {
    Node& node = by_group[groups[row]];
    node.kind = NodeKind::kCpu;
    if (node.cpu.cpus.empty()) node.cpu.cpus = matrix[row].cpus;
    if (node.cpu.numa < 0 && numbers.insert(matrix[row].numa).second) node.cpu.numa = matrix[row].numa;
  }
  std::map<std::pair<unsigned, int>, const Node*> in_order;  // those without a number come last
  for (const auto& [group, node] : by_group) in_order[{node.cpu.numa, group}] = &node;
  std::map<int, int> nodes;
  for (const auto& [key, node] : in_order) nodes[key.second] = machine.add(*node);
  return nodes;
}

Node device_of(const SmiRow& row) {
  Node node;
  node.kind = row.gpu >= 0 ? NodeKind::kGpu : NodeKind::kNic;
  node.gpu.index = row.gpu;
  if (row.gpu < 0) {
    Port& port = node.ports.emplace_back();
    port.name = row.name;
    port.number = 1;
    port.layer = rdma_layer(row.name, 0);  // nvidia-smi lists only verbs devices
  }
  return node;
}

}  // namespace

std::vector<int> add_smi_tree(const SmiMatrix& matrix, Machine& machine) {
  const Groups levels[] = {groups_within(matrix, Meeting::kPix), groups_within(matrix, Meeting::kPxb),
                           groups_within(matrix, Meeting::kPhb), numa_groups(matrix)};
  const auto& [pix, pxb, phb, numa] = levels;
  const auto size_of = [](const Groups& groups, size_t row) {
    return std::count(groups.begin(), groups.end(), groups[row]);
  };
  const std::map<int, int> cpus = add_numa_nodes(matrix, numa, machine);

  std::map<int, int> host_bridges, upper_switches, lower_switches;
  std::vector<int> nodes;
  for (size_t row = 0; row < matrix.size(); ++row) {
    Node node = device_of(matrix[row]);
    node.parent = cpus.at(numa[row]);
    const auto pass_through = [&](std::map<int, int>& bridges, int group, NodeKind kind) {
      Node bridge;
      bridge.kind = kind;
      bridge.parent = node.parent;
      if (!bridges.contains(group)) bridges[group] = machine.add(bridge);
      node.parent = bridges[group];
    };
    pass_through(host_bridges, phb[row], NodeKind::kHostBridge);
    if (size_of(pxb, row) > size_of(pix, row)) pass_through(upper_switches, pxb[row], NodeKind::kPciSwitch);
    if (size_of(pxb, row) > 1) pass_through(lower_switches, pix[row], NodeKind::kPciSwitch);
    nodes.push_back(machine.add(std::move(node)));
  }

  int misfits = 0;
  for (size_t a = 0; a < matrix.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      const auto apart = std::count_if(levels, std::end(levels), [&](auto& groups) { return groups[a] != groups[b]; });
      const Meeting given = matrix[a].cells[b].meeting;
      misfits += given != Meeting::kHidden && given != static_cast<Meeting>(1 + apart) ? 1 : 0;
    }
  }
  machine.remarks.emplace_back("nvidia-smi's matrix gives no PCIe or network speeds, and only implies the PCIe tree.");
  if (misfits > 0) {
    machine.remarks.push_back(
        fmt::format("No tree fits all of the matrix: {} pair(s) are nearer here than it says.", misfits));
  }
  return nodes;
}

}  // namespace sennit::topo
