#include <utility>

#include "topology/detect/sources.h"

namespace sennit::topo {

int leave_out(Machine& machine, const std::function<bool(const Node&)>& is_unusable) {
  std::vector<bool> is_kept(machine.nodes.size());
  int devices = 0;
  for (int node = static_cast<int>(machine.nodes.size()) - 1; node >= 0; --node) {
    const Node& self = machine.nodes[node];
    const bool is_device =
        self.kind == NodeKind::kGpu || self.kind == NodeKind::kNic || self.kind == NodeKind::kUnknown;
    if (is_device && is_unusable(self)) {
      ++devices;
    } else if (is_device || self.kind == NodeKind::kCpu) {
      is_kept[node] = true;
    }
    if (is_kept[node] && self.parent != kNoNode) is_kept[self.parent] = true;
  }
  for (const Link& link : machine.links) {
    if (is_kept[link.from] && machine.nodes[link.to].kind == NodeKind::kNvSwitch) is_kept[link.to] = true;
  }
  std::erase_if(machine.links, [&](const Link& link) { return !is_kept[link.from] || !is_kept[link.to]; });
  std::vector<int> moved;
  for (Node& node : std::exchange(machine.nodes, {})) {
    if (node.parent != kNoNode) node.parent = moved[node.parent];
    moved.push_back(is_kept[moved.size()] ? machine.add(std::move(node)) : kNoNode);
  }
  for (Link& link : machine.links) link = {link.kind, moved[link.from], moved[link.to], link.lanes, link.lane_gbps};
  return devices;
}

}  // namespace sennit::topo
