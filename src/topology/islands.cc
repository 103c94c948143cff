#include "topology/islands.h"

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "base/error.h"
#include "topology/cluster.h"

namespace sennit::topo {
namespace {

void check_cluster(const Cluster& cluster) {
  const auto refuse = [](const char* cause) { fail(SENNIT_ERROR_INVALID_ARGUMENT, "cannot plan: {}.", cause); };
  if (cluster.machines.empty()) refuse("the cluster has no machine");
  if (!cluster.domains.empty() && cluster.domains.size() != cluster.machines.size()) {
    refuse("the cluster must give the NVLink domain of every machine or of none");
  }
  for (const Cluster::Kind& kind : cluster.kinds) {
    const auto& nodes = kind.machine.nodes;
    for (const int gpu : kind.gpus) {
      if (gpu < 0 || gpu >= std::ssize(nodes) || nodes[gpu].kind != NodeKind::kGpu) refuse("a rank is not on a GPU");
    }
  }
  int64_t ranks = 0;
  for (const int kind : cluster.machines) {
    if (kind < 0 || kind >= std::ssize(cluster.kinds)) refuse("a machine is of a kind that the cluster does not have");
    if (cluster.kinds[kind].gpus.empty()) refuse("a machine has no rank");
    ranks += std::ssize(cluster.kinds[kind].gpus);
  }
  if (ranks > INT_MAX) refuse("there are more than 2147483647 ranks");
}

bool is_all_on_nvswitch(const Cluster::Kind& kind) {
  const auto& nodes = kind.machine.nodes;
  std::set<int> switched;
  for (const Link& link : kind.machine.links) {
    if (link.lanes > 0 && nodes[link.to].kind == NodeKind::kNvSwitch) switched.insert(link.from);
    if (link.lanes > 0 && nodes[link.from].kind == NodeKind::kNvSwitch) switched.insert(link.to);
  }
  return std::all_of(kind.gpus.begin(), kind.gpus.end(),
                     [&](int gpu) { return switched.contains(gpu) && !nodes[gpu].gpu.is_mig; });
}

// Each machine's domain, or -1.
std::vector<int> domains_of(const Cluster& cluster) {
  std::map<std::string, int> numbers;
  std::vector<int> named;
  std::vector<bool> can_join;
  for (const Cluster::Kind& kind : cluster.kinds) {
    const auto name = [&](int gpu) -> const std::string& { return kind.machine.nodes[gpu].gpu.domain; };
    const bool is_named = !kind.gpus.empty() && std::all_of(kind.gpus.begin(), kind.gpus.end(), [&](int gpu) {
      return !name(gpu).empty() && name(gpu) == name(kind.gpus[0]);
    });
    named.push_back(is_named ? numbers.try_emplace(name(kind.gpus[0]), std::ssize(numbers)).first->second : -1);
    can_join.push_back(is_all_on_nvswitch(kind));
  }
  std::vector<int> domains;
  for (size_t at = 0; at < cluster.machines.size(); ++at) {
    const int kind = cluster.machines[at];
    domains.push_back(!can_join[kind] ? -1 : cluster.domains.empty() ? named[kind] : cluster.domains[at]);
  }
  return domains;
}

// In a domain every machine has an NVSwitch, and the first stands for all.
void append_machine(IslandShape& shape, const Machine& machine, const std::vector<int>& gpus) {
  Machine& whole = shape.machine;
  const std::vector<int> switches = whole.all_of(NodeKind::kNvSwitch);
  std::map<int, int> packages;
  std::vector<int> moved;
  for (Node node : machine.nodes) {
    if (node.parent != kNoNode) node.parent = moved[node.parent];
    if (node.cpu.package >= 0) {
      node.cpu.package = packages.try_emplace(node.cpu.package, std::ssize(whole.nodes)).first->second;
    }
    moved.push_back(node.kind == NodeKind::kNvSwitch && !switches.empty() ? switches[0] : whole.add(std::move(node)));
  }
  for (Link link : machine.links) {
    link.from = moved[link.from];
    link.to = moved[link.to];
    whole.links.push_back(link);
  }
  for (const int gpu : gpus) shape.gpus.push_back(moved[gpu]);
}

IslandShape shape_of(const Cluster& cluster, const std::vector<int>& kinds, bool needs_port) {
  const auto has_port = [](const Node& node) {
    return std::any_of(node.ports.begin(), node.ports.end(), [](const Port& port) { return !port.is_down; });
  };
  IslandShape shape;
  for (const int kind : kinds) {
    const auto& [machine, gpus] = cluster.kinds[kind];
    if (needs_port && std::none_of(machine.nodes.begin(), machine.nodes.end(), has_port)) {
      shape.has_assumed_port = true;
      append_machine(shape, with_assumed_port(machine, gpus[0]), gpus);
    } else {
      append_machine(shape, machine, gpus);
    }
  }
  return shape;
}

}  // namespace

Islands::Islands(const Cluster& cluster) {
  check_cluster(cluster);
  const std::vector<int> domains = domains_of(cluster);
  std::map<int, int> open;              // the island that each domain is filling
  std::vector<std::vector<int>> kinds;  // of each island's machines
  for (size_t machine = 0; machine < domains.size(); ++machine) {
    const size_t count = cluster.kinds[cluster.machines[machine]].gpus.size();
    const auto found = open.find(domains[machine]);
    const bool joins = found != open.end() && all[found->second].ranks.size() + count <= kMostGpusInADomain;
    const int island = joins ? found->second : static_cast<int>(all.size());
    if (!joins) {
      all.emplace_back().ranks.reserve(count);
      kinds.emplace_back();
      if (domains[machine] >= 0) open[domains[machine]] = island;
    }
    kinds[island].push_back(cluster.machines[machine]);
    std::vector<int>& ranks = all[island].ranks;
    for (size_t at = 0; at < count; ++at) {
      addresses.push_back({island, static_cast<int>(ranks.size())});
      ranks.push_back(static_cast<int>(addresses.size()) - 1);
    }
  }
  std::map<std::vector<int>, int> numbers;
  for (size_t island = 0; island < all.size(); ++island) {
    const auto [entry, is_new] = numbers.try_emplace(kinds[island], static_cast<int>(shapes.size()));
    if (is_new) shapes.push_back(shape_of(cluster, kinds[island], all.size() > 1));
    all[island].shape = entry->second;
  }
}

}  // namespace sennit::topo
