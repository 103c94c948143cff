// The rates are those of NCCL's and RCCL's src/graph/topo.h, with V100's NVLink as in the published DGX-1 graph.
#include "topology/graphs/checker.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/text.h"

namespace sennit::topo::graph_tests {
namespace {

double lane_of(const Link& link, const Gpu& gpu) {
  static const std::map<std::string, double> kAmd = {{"908", 24}, {"910", 36}, {"gfx90a", 36}, {"gfx942", 48}};
  static const std::map<int, double> kNvidia = {{0, 20},  {60, 18}, {70, 22},   {75, 22},
                                                {80, 20}, {86, 12}, {90, 20.6}, {100, 40.1}};
  if (link.kind == LinkKind::kC2c) return link.lane_gbps;
  if (link.kind == LinkKind::kNvlink) return kNvidia.at(gpu.sm);
  return kAmd.at(gpu.gcn.starts_with("gfx908") ? "908" : gpu.gcn);
}

double between_sockets(const Cpu& cpu) {
  if (cpu.arch == "ppc64") return 32;
  if (cpu.vendor == "AuthenticAMD") return 16;
  if (cpu.vendor != "GenuineIntel" || cpu.family != 6) return 0;
  return cpu.model >= 207 ? 40 : cpu.model >= 143 ? 22 : cpu.model >= 85 ? 10 : 6;
}

struct Walker {
  const Machine& machine;
  Loads loads = {};

  void book(const std::string& name, double gbps) {
    if (gbps > 0) loads[name] += 1 / gbps;
  }

  const Link* link_between(int a, int b) const {
    for (const Link& link : machine.links) {
      if ((link.from == a && link.to == b) || (link.from == b && link.to == a)) return &link;
    }
    return nullptr;
  }

  void book_link(int from, int to, const char* sort) {
    const Link& link = *link_between(from, to);
    book(fmt::format("{} {}>{}", sort, from, to), link.lanes * lane_of(link, machine.nodes[link.from].gpu));
  }

  bool walk_nvlink(int from, int to) {
    if (machine.nodes[from].gpu.is_mig || machine.nodes[to].gpu.is_mig) return false;
    for (const int hub : machine.all_of(NodeKind::kNvSwitch)) {
      if (!link_between(from, hub) || !link_between(to, hub)) continue;
      book_link(from, hub, "nvlink");
      book_link(hub, to, "nvlink");
      return true;
    }
    if (link_between(from, to)) book_link(from, to, "nvlink");
    return link_between(from, to);
  }

  std::vector<int> lineage(int node) const {
    std::vector<int> nodes;
    for (; node != kNoNode; node = machine.nodes[node].parent) nodes.push_back(node);
    return nodes;
  }

  // Functions of a card differ in the last digit of their address.
  void book_pci(int at, const char* direction, double efficiency) {
    const Node& node = machine.nodes[at];
    const PciLink& link = node.uplink;
    const bool is_card = node.kind == NodeKind::kNic && !node.bus_id.empty();
    const std::string name = is_card ? node.bus_id.substr(0, node.bus_id.size() - 2) : std::to_string(at);
    const double lane = link.gts == 5 ? 0.375 : link.gts >= 8 ? link.gts * 0.75 / 8 : 0;
    const double gbps = link.gts > 0 ? lane * (link.width > 0 ? link.width : 16) : link.total_gbps * 12 / 15.75;
    if (node.kind != NodeKind::kHostBridge) book(fmt::format("pcie {} {}", name, direction), gbps * efficiency);
  }

  void walk_pci(int from, int to, bool is_staged) {
    std::vector<int> up = lineage(from), down = lineage(to);
    const int cpu = up.back(), far_cpu = down.back();
    const auto meet = std::find_first_of(up.begin(), up.end(), down.begin(), down.end());
    const bool turns_in_switch = !is_staged && meet != up.end() && machine.nodes[*meet].kind == NodeKind::kPciSwitch;
    const int top = turns_in_switch ? *meet : kNoNode;
    const bool joins_gpus = machine.nodes[from].kind == machine.nodes[to].kind;
    const Cpu &near = machine.nodes[cpu].cpu, &far = machine.nodes[far_cpu].cpu;
    const double efficiency = !turns_in_switch && joins_gpus && near.vendor == "GenuineIntel" ? 5.0 / 6 : 1;
    if (!turns_in_switch && link_between(from, cpu)) {
      book_link(from, cpu, "host link");
    } else {
      for (size_t at = 0; up[at] != top && up[at] != cpu; ++at) book_pci(up[at], "up", efficiency);
    }
    if (!turns_in_switch && link_between(to, far_cpu)) {
      book_link(far_cpu, to, "host link");
    } else {
      for (size_t at = 0; down[at] != top && down[at] != far_cpu; ++at) book_pci(down[at], "down", efficiency);
    }
    if (near.package < 0 && cpu != far_cpu) book(fmt::format("cpus {}>{}", cpu, far_cpu), between_sockets(near));
    if (near.package != far.package)
      book(fmt::format("sockets {}>{}", near.package, far.package), between_sockets(near));
  }

  void walk_gpus(int from, int to) {
    if (from == to || walk_nvlink(from, to)) return;
    const Gpu &a = machine.nodes[from].gpu, &b = machine.nodes[to].gpu;
    walk_pci(from, to, a.is_mig || b.is_mig || a.p2p == Answer::kNo || b.p2p == Answer::kNo);
  }

  void walk_port(int gpu, PortId id, bool leaves) {
    const Port& port = machine.nodes[id.node].ports[id.port];
    const bool is_staged =
        port.gdr == Answer::kNo || machine.nodes[gpu].gpu.gdr == Answer::kNo || port.layer == LinkLayer::kEthernet;
    walk_pci(leaves ? gpu : id.node, leaves ? id.node : gpu, is_staged);
    book(fmt::format("port {}.{} {}", id.node, id.port, leaves ? "out" : "in"), port.is_down ? 1e-9 : port.gbps);
  }
};

// Adds `left` more rings, from `first` on.
double best_with(const std::vector<std::vector<double>>& rings, std::vector<double> used, size_t first, int count,
                 int left) {
  double best = count == 0 ? 0 : count / *std::max_element(used.begin(), used.end());
  for (size_t at = first; at < rings.size() && left > 0; ++at) {
    std::vector<double> more = used;
    for (size_t link = 0; link < more.size(); ++link) more[link] += rings[at][link];
    best = std::max(best, best_with(rings, std::move(more), at, count + 1, left - 1));
  }
  return best;
}

}  // namespace

Loads loads_of(const Machine& machine, const std::vector<int>& gpus, const Ring& ring) {
  Walker walker{machine};
  std::vector<int> stops;
  for (const int place : ring.order) stops.push_back(gpus[place]);
  if (ring.relay >= 0) stops.push_back(gpus[ring.relay]);
  for (size_t at = 1; at < stops.size(); ++at) walker.walk_gpus(stops[at - 1], stops[at]);
  if (ring.entry.node == kNoNode) {
    walker.walk_gpus(stops.back(), stops.front());
  } else {
    walker.walk_port(stops.back(), ring.exit, true);
    walker.walk_port(stops.front(), ring.entry, false);
  }
  return walker.loads;
}

bool keeps_to_nvlink(const Loads& loads) {
  return std::all_of(loads.begin(), loads.end(), [](const auto& load) { return load.first.starts_with("nvlink"); });
}

std::string fault_in(const Machine& machine, const std::vector<int>& gpus, const std::vector<Ring>& rings) {
  std::vector<int> places(gpus.size());
  std::iota(places.begin(), places.end(), 0);
  Loads all;
  for (const Ring& ring : rings) {
    if (!std::is_permutation(ring.order.begin(), ring.order.end(), places.begin(), places.end())) {
      return "a ring does not visit each rank once";
    }
    if (!(ring.entry == ring.exit)) return "a ring changes rails";
    for (const auto& [link, part] : loads_of(machine, gpus, ring)) all[link] += part * ring.gbps;
  }
  for (const auto& [link, part] : all) {
    if (part > 1 + 1e-9) return fmt::format("{} is booked {:.3} times", link, part);
  }
  return rings.empty() ? "there is no ring" : "";
}

double best_equal_total(const Machine& machine, const std::vector<int>& gpus, int most) {
  Ring ring;
  ring.order.resize(gpus.size());
  std::iota(ring.order.begin(), ring.order.end(), 0);
  std::vector<Loads> all;
  do {
    all.push_back(loads_of(machine, gpus, ring));
  } while (std::next_permutation(ring.order.begin() + 1, ring.order.end()));
  if (std::any_of(all.begin(), all.end(), keeps_to_nvlink)) std::erase_if(all, std::not_fn(keeps_to_nvlink));

  Loads links;
  for (const Loads& loads : all) links.insert(loads.begin(), loads.end());
  std::vector<std::vector<double>> rings;
  for (Loads& loads : all) {
    auto& parts = rings.emplace_back();
    for (const auto& link : links) parts.push_back(loads[link.first]);
  }
  return best_with(rings, std::vector<double>(links.size()), 0, 0, most);
}

}  // namespace sennit::topo::graph_tests
