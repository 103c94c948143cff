#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "topology/detect/detect.h"
#include "topology/detect/sources.h"

namespace sennit::topo {
namespace {

// A package, a NUMA node and a cache, each -1 where it is not known or there are several.
using CpuPlace = std::array<int, 3>;
constexpr CpuPlace kAnywhere{-1, -1, -1};

std::map<int, CpuPlace> places_of_cpus() {
  Machine machine;
  if (is_machine_described()) machine = machine_from_hwloc(Libraries{}.hwloc, false);
  if (machine.nodes.empty()) add_cpus_from_sysfs(machine, Sysfs());
  std::map<int, CpuPlace> places;
  for (const int node : machine.all_of(NodeKind::kCpu)) {
    const Cpu& numa = machine.nodes[node].cpu;
    for (const int cpu : numbers_in_list(numa.cpus)) places[cpu] = {numa.package, node, -1};
  }
  for (const Node& node : machine.nodes) {
    for (const Cache& cache : node.cpu.caches) {
      const std::vector<int> sharers = numbers_in_list(cache.cpus);
      for (const int cpu : sharers) places.try_emplace(cpu, kAnywhere).first->second[2] = sharers[0];
    }
  }
  return places;
}

CpuPlace common_place(const std::map<int, CpuPlace>& places, const std::vector<int>& cpus) {
  CpuPlace common = kAnywhere;
  for (const int cpu : cpus) {
    const CpuPlace& place = places.contains(cpu) ? places.at(cpu) : kAnywhere;
    if (cpu == cpus[0]) common = place;
    for (size_t level = 0; level < common.size(); ++level) {
      if (common[level] != place[level]) common[level] = -1;
    }
  }
  return common;
}

}  // namespace

std::vector<int> order_by_cpu_lists(std::span<const std::vector<int>> ranks) {
  std::vector<int> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::all_of(ranks.begin(), ranks.end(), [&](auto& cpus) { return cpus == ranks[0]; })) return order;

  // Each group sorts as its lowest rank, so ranks that are grouped already keep their order.
  const std::map<int, CpuPlace> places = places_of_cpus();
  std::map<std::vector<int>, int> lowest_rank;
  std::vector<CpuPlace> keys(ranks.size());
  for (const int rank : order) {
    std::vector<int> group;
    for (const int part : common_place(places, ranks[rank])) {
      group.push_back(part);
      keys[rank][group.size() - 1] = lowest_rank.try_emplace(group, rank).first->second;
    }
  }
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  return order;
}

std::vector<int> order_by_cpus(std::span<const HostShare> ranks) {
  std::vector<std::vector<int>> lists;
  for (const HostShare& rank : ranks) {
    std::vector<int>& cpus = lists.emplace_back();
    for (int cpu = 0; cpu < static_cast<int>(rank.cpus.size()); ++cpu) {
      if (rank.cpus[cpu]) cpus.push_back(cpu);
    }
  }
  return order_by_cpu_lists(lists);
}

}  // namespace sennit::topo
