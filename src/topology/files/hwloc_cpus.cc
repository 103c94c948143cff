#include <algorithm>
#include <set>
#include <utility>

#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/hwloc.h"

namespace sennit::topo {
namespace {

// An object's number, where hwloc's "unknown" is any that is out of range.
int small_number(std::string_view text, int fallback) {
  const int64_t number = parse_integer(text).value_or(-1);
  return number >= 0 && number <= 0xffff ? static_cast<int>(number) : fallback;
}

}  // namespace

HwlocCpus::HwlocCpus(const Xml& xml, Machine& machine) : xml_(xml), machine_(machine), owners_(kMostCpus, kNoNode) {
  const Element top = xml.root().child("object");
  collect(xml.root());
  add_domains(!numa_nodes_.empty() ? numa_nodes_ : !packages_.empty() ? packages_ : std::vector{top});
  if (machine.nodes.empty()) node_near(top);
  describe_packages();
  add_caches();
  const std::string arch = nccl_arch(info_of(info_of(top, "Architecture").empty() ? xml.root() : top, "Architecture"));
  for (Node& node : machine.nodes) node.cpu.arch = arch;
}

void HwlocCpus::collect(Element parent) {
  for (const Element object : parent.children("object")) {
    const std::string_view type = text_of(object, "type");
    if (type == "NUMANode") numa_nodes_.push_back(object);
    if (type == "Package" || type == "Socket") packages_.push_back(object);
    if (numa_nodes_.size() + packages_.size() > kMostNodes) refuse_excess(xml_.place(object), kMostNodes, "devices");
    const bool holds_instructions = text_of(object, "cache_type") == "2";
    if (type.ends_with("Cache") && type != "MemCache" && !holds_instructions) {
      const int level = xml_.integer(object, "depth", 0, 9, 0);
      if (level > cache_level_) caches_.clear();
      cache_level_ = std::max(cache_level_, level);
      if (level == cache_level_) caches_.push_back(object);
    }
    collect(object);
  }
}

// Memory without CPUs (HBM, CXL, a GPU's) lists those that are near it. So the narrowest node gets a CPU, then the
// first.
void HwlocCpus::add_domains(const std::vector<Element>& domains) {
  std::vector<int> claimants(kMostCpus, -1);
  std::vector<std::pair<size_t, int>> ranks;
  for (const Element domain : domains) {
    const std::vector<int> cpus = xml_.mask(domain, "cpuset");
    ranks.emplace_back(cpus.size(), small_number(text_of(domain, "os_index"), -1));
    for (const int cpu : cpus) {
      if (claimants[cpu] < 0 || ranks.back() < ranks[claimants[cpu]])
        claimants[cpu] = static_cast<int>(ranks.size()) - 1;
    }
  }
  std::map<std::pair<int, int>, std::vector<int>> claims;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (claimants[cpu] >= 0) claims[{ranks[claimants[cpu]].second, claimants[cpu]}].push_back(cpu);
  }
  for (const auto& [domain, cpus] : claims) {
    Node node;
    node.kind = NodeKind::kCpu;
    node.cpu.numa = numa_nodes_.empty() ? -1 : domain.first;
    node.cpu.cpus = to_cpu_list(cpus);
    const int added = xml_.add(machine_, node);
    by_numa_.emplace(node.cpu.numa, added);
    for (const int cpu : cpus) owners_[cpu] = added;
  }
}

void HwlocCpus::describe_packages() {
  std::set<int> described;
  // Without packages, hwloc puts their facts on the machine.
  for (const Element package : packages_.empty() ? std::vector{xml_.root().child("object")} : packages_) {
    const std::string model = printable(info_of(package, "CPUModel"), 128);
    const std::string vendor = printable(info_of(package, "CPUVendor"));
    const int family = small_number(info_of(package, "CPUFamilyNumber"), 0);
    const int model_number = small_number(info_of(package, "CPUModelNumber"), 0);
    const int number = packages_.empty() ? -1 : small_number(text_of(package, "os_index"), -1);
    for (const int cpu : xml_.mask(package, "cpuset")) {
      if (owners_[cpu] == kNoNode) continue;
      Node& node = machine_.nodes[owners_[cpu]];
      if (!described.insert(owners_[cpu]).second) {
        if (node.cpu.package != number) node.cpu.package = -1;  // the NUMA node spans packages
        continue;
      }
      node.model = model;
      node.cpu.package = number;
      node.cpu.vendor = vendor;
      node.cpu.family = family;
      node.cpu.model = model_number;
    }
  }
}

// A cache that several NUMA nodes share is listed under each.
void HwlocCpus::add_caches() {
  std::vector<bool> is_cached(kMostCpus);
  for (const Element object : caches_) {
    std::vector<int> cpus = xml_.mask(object, "cpuset");
    std::erase_if(cpus, [&](int cpu) { return is_cached[cpu] || owners_[cpu] == kNoNode; });
    const int64_t bytes = parse_integer(text_of(object, "cache_size")).value_or(0);
    const Cache cache{to_cpu_list(cpus), static_cast<uint64_t>(std::max<int64_t>(bytes, 0))};
    std::set<int> nodes;
    for (const int cpu : cpus) {
      is_cached[cpu] = true;
      if (nodes.insert(owners_[cpu]).second) machine_.nodes[owners_[cpu]].cpu.caches.push_back(cache);
    }
  }
}

int HwlocCpus::node_near(Element object) {
  for (const int cpu : xml_.mask(object, "cpuset")) {
    if (owners_[cpu] != kNoNode) return owners_[cpu];
  }
  const std::vector<int> numas = xml_.mask(object, "nodeset");
  if (numas.empty() && !machine_.nodes.empty()) return 0;
  Node node;
  node.kind = NodeKind::kCpu;
  node.cpu.numa = numas.empty() ? -1 : numas[0];
  if (!by_numa_.contains(node.cpu.numa)) by_numa_[node.cpu.numa] = xml_.add(machine_, node);
  return by_numa_[node.cpu.numa];
}

bool HwlocCpus::spans_nodes(Element object) const {
  std::set<int> nodes;
  for (const int cpu : xml_.mask(object, "cpuset")) nodes.insert(owners_[cpu]);
  nodes.erase(kNoNode);
  return nodes.size() > 1;
}

}  // namespace sennit::topo
