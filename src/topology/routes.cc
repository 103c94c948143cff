// Paths. NVLink wins where there is one; all else follows the PCIe tree, and the links between CPUs at its top.
#include "topology/routes.h"

#include <algorithm>

namespace sennit::topo {
namespace {

bool is_in_cpu(const Node& node) { return node.kind == NodeKind::kCpu || node.kind == NodeKind::kHostBridge; }

int other_end(const Link& link, int node) { return link.from == node ? link.to : link.from; }

}  // namespace

Routes::Routes(const Machine& machine)
    : machine_(machine), uplinks_(uplink_rates(machine)), places_(machine.nodes.size()) {
  for (int at = 0; at < std::ssize(places_); ++at) {
    const Node& node = machine.nodes[at];
    if (node.kind == NodeKind::kCpu) places_[at].cpu = at;
    if (node.parent == kNoNode) continue;
    places_[at].depth = places_[node.parent].depth + 1;
    places_[at].cpu = places_[node.parent].cpu;
  }
  for (int at = 0; at < std::ssize(machine.links); ++at) {
    const Link& link = machine.links[at];
    if (link.lanes <= 0) continue;
    const int gpu = machine.nodes[link.from].kind == NodeKind::kGpu ? link.from : link.to;
    const Node& other = machine.nodes[other_end(link, gpu)];
    if (other.kind == NodeKind::kCpu) places_[gpu].cpu_link = at;
    if (machine.nodes[gpu].gpu.is_mig || other.gpu.is_mig) continue;
    if (other.kind == NodeKind::kNvSwitch) places_[gpu].switch_link = at;
    if (other.kind == NodeKind::kGpu) gpu_links_[std::minmax(link.from, link.to)] = at;
  }
  find_cards_and_sockets();
  find_ports();
}

void Routes::find_cards_and_sockets() {
  std::map<std::pair<int, std::string>, int> cards;
  std::map<int, int> packages;
  for (int at = 0; at < std::ssize(places_); ++at) {
    const Node& node = machine_.nodes[at];
    Place& place = places_[at];
    place.slot = place.socket = at;
    if (node.kind == NodeKind::kCpu && node.cpu.package >= 0) {
      place.socket = packages.try_emplace(node.cpu.package, at).first->second;
    }
    // A function whose link is not known was given one that carries its own ports.
    const bool knows_link = node.uplink.gts > 0 || node.uplink.total_gbps > 0;
    if (node.kind == NodeKind::kNic && !node.bus_id.empty() && knows_link) {
      place.slot = cards.try_emplace({node.parent, node.bus_id.substr(0, node.bus_id.rfind('.'))}, at).first->second;
    }
  }
}

int Routes::common_ancestor(int a, int b) const {
  while (a != b && a != kNoNode && b != kNoNode) {
    int& deeper = places_[a].depth >= places_[b].depth ? a : b;
    deeper = machine_.nodes[deeper].parent;
  }
  return a == b ? a : kNoNode;
}

Distance Routes::pci_distance(int a, int b) const {
  const auto& nodes = machine_.nodes;
  const int top = common_ancestor(a, b);
  if (top == kNoNode) return places_[a].cpu == places_[b].cpu ? Distance::kPhb : Distance::kSys;
  if (!is_in_cpu(nodes[top])) return nodes[a].parent == nodes[b].parent ? Distance::kPix : Distance::kPxb;
  if (top == a || top == b) return Distance::kPhb;
  for (int node : {a, b}) {
    for (; node != top; node = nodes[node].parent) {
      if (nodes[node].kind == NodeKind::kHostBridge) return Distance::kNode;
    }
  }
  return Distance::kPhb;
}

bool Routes::cross_nvlink(int from, int to, Path& path) const {
  const auto& links = machine_.links;
  const int up = places_[from].switch_link, down = places_[to].switch_link;
  const int switched_lanes = up == kNoLink || down == kNoLink ? 0 : std::min(links[up].lanes, links[down].lanes);
  const auto direct = gpu_links_.find(std::minmax(from, to));
  if (direct != gpu_links_.end() && links[direct->second].lanes >= switched_lanes) {
    path.nvlinks = links[direct->second].lanes;
    path.nodes = {from, to};
    path.crossings = {{{Wire::kLink, direct->second, from}}};
  } else if (switched_lanes > 0) {
    const int nvswitch = other_end(links[up], from);
    path.nvlinks = switched_lanes;
    path.nodes = {from, nvswitch, to};
    path.crossings = {{{Wire::kLink, up, from}}, {{Wire::kLink, down, nvswitch}}};
  }
  return path.nvlinks > 0;
}

// Appends the way up to `top`, or for kNoNode to the CPU, and returns the last node on it.
int Routes::climb(int from, int top, int cost, Path& path) const {
  path.nodes.push_back(from);
  if (const int link = places_[from].cpu_link; top == kNoNode && link != kNoLink) {
    path.crossings.push_back({{Wire::kLink, link, from}});
    return path.nodes.emplace_back(other_end(machine_.links[link], from));
  }
  while (from != top) {
    if (uplinks_[from].gbps > 0) path.crossings.push_back({{Wire::kUp, places_[from].slot}, cost});
    if (machine_.nodes[from].parent == kNoNode) break;
    from = path.nodes.emplace_back(machine_.nodes[from].parent);
  }
  return from;
}

void Routes::cross_pci(int from, int to, Path& path) const {
  const auto& nodes = machine_.nodes;
  const bool meets_cpu = path.is_staged || path.distance >= Distance::kPhb;
  const int top = meets_cpu ? kNoNode : common_ancestor(from, to);
  const int cpu = places_[from].cpu;
  const bool is_cut_up = meets_cpu && nodes[from].kind == NodeKind::kGpu && nodes[to].kind == NodeKind::kGpu &&
                         cpu != kNoNode && nodes[cpu].cpu.vendor == "GenuineIntel";
  const int cost = is_cut_up ? kSmallPacketCost : kPlainCost;

  Path back;
  const int a = climb(from, top, cost, path), b = climb(to, top, cost, back);
  if (a == b) {
    back.nodes.pop_back();
  } else if (nodes[a].kind == NodeKind::kCpu && nodes[b].kind == NodeKind::kCpu) {
    const int socket_a = places_[a].socket, socket_b = places_[b].socket;
    path.crossings.push_back({socket_a == socket_b ? Wire{Wire::kCpus, a, b} : Wire{Wire::kCpus, socket_a, socket_b}});
  }
  path.nodes.insert(path.nodes.end(), back.nodes.rbegin(), back.nodes.rend());
  std::reverse(back.crossings.begin(), back.crossings.end());
  for (Crossing crossing : back.crossings) {
    Wire& wire = crossing.wire;
    wire = wire.kind == Wire::kUp ? Wire{Wire::kDown, wire.a} : Wire{Wire::kLink, wire.a, b};
    path.crossings.push_back(crossing);
  }
}

bool Routes::is_staged(int from, int to, int port) const {
  if (machine_.nodes[from].kind != NodeKind::kGpu) std::swap(from, to);
  const Node &a = machine_.nodes[from], &b = machine_.nodes[to];
  if (a.kind != NodeKind::kGpu) return false;
  if (b.kind == NodeKind::kNic) return !b.ports.empty() && gpu_direct_obstacle(from, {to, std::max(port, 0)});
  const auto is_closed = [](const Gpu& gpu) { return gpu.is_mig || gpu.p2p == Answer::kNo; };
  return b.kind == NodeKind::kGpu && (is_closed(a.gpu) || is_closed(b.gpu));
}

Path Routes::path(int from, int to, int port) const {
  Path path;
  if (from == to) {
    path.nodes = {from};
    return path;
  }
  if (cross_nvlink(from, to, path)) {
    path.distance = Distance::kNvlink;
  } else {
    path.distance = pci_distance(from, to);
    path.is_staged = is_staged(from, to, port);
    cross_pci(from, to, path);
  }
  if (port >= 0) {
    const bool leaves = machine_.nodes[to].kind == NodeKind::kNic;
    path.crossings.push_back({leaves ? Wire{Wire::kSend, to, port} : Wire{Wire::kReceive, from, port}});
  }
  for (const Crossing& crossing : path.crossings) {
    const double gbps = rate(crossing.wire).gbps * kPlainCost / crossing.cost;
    if (path.gbps == 0 || gbps < path.gbps) path.gbps = gbps;
  }
  return path;
}

}  // namespace sennit::topo
