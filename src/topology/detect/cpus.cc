// NUMA nodes, packages and caches from sysfs: for machines without hwloc, and where loading it would take too long.
#include <sys/utsname.h>

#include <set>

#include "base/text.h"
#include "topology/detect/sources.h"
#include "topology/files/fields.h"

namespace sennit::topo {
namespace {

std::string cpu_folder(int cpu) { return fmt::format("/sys/devices/system/cpu/cpu{}", cpu); }

Cache last_cache_of(const Sysfs& sysfs, int cpu) {
  const std::string caches = cpu_folder(cpu) + "/cache/";
  std::string last;
  for (const std::string& name : sysfs.list(caches)) {
    if (name.starts_with("index")) last = caches + name;
  }
  if (last.empty()) return {};
  return {sysfs.text(last + "/shared_cpu_list"), static_cast<uint64_t>(sysfs.number(last + "/size")) << 10};
}

std::string own_architecture() {
  utsname system{};
  uname(&system);
  return nccl_arch(system.machine);
}

Node describe_numa_node(const Sysfs& sysfs, int numa, const std::string& list) {
  Node node;
  node.kind = NodeKind::kCpu;
  node.cpu.numa = numa;
  node.cpu.cpus = list;
  const std::vector<int> cpus = numbers_in_list(list);
  if (cpus.empty()) return node;
  node.cpu.package = static_cast<int>(sysfs.number(cpu_folder(cpus[0]) + "/topology/physical_package_id", -1));
  node.cpu.arch = own_architecture();
  node.cpu.vendor = sysfs.cpu_info("vendor_id");
  node.cpu.family = std::atoi(sysfs.cpu_info("cpu family").c_str());
  node.cpu.model = std::atoi(sysfs.cpu_info("model").c_str());
  node.model = sysfs.cpu_info("model name");
  std::set<int> covered;
  for (const int cpu : cpus) {
    if (covered.contains(cpu)) continue;
    const Cache cache = last_cache_of(sysfs, cpu);
    if (cache.cpus.empty()) break;
    for (const int sharer : numbers_in_list(cache.cpus)) covered.insert(sharer);
    node.cpu.caches.push_back(cache);
  }
  return node;
}

}  // namespace

void add_cpus_from_sysfs(Machine& machine, const Sysfs& sysfs) {
  for (const int numa : numbers_in_list(sysfs.text("/sys/devices/system/node/online"))) {
    // A node without CPUs is a GPU's memory, or an expander's.
    const std::string cpus = sysfs.text(fmt::format("/sys/devices/system/node/node{}/cpulist", numa));
    if (!cpus.empty()) machine.add(describe_numa_node(sysfs, numa, cpus));
  }
  if (machine.nodes.empty()) machine.add(describe_numa_node(sysfs, 0, sysfs.text("/sys/devices/system/cpu/online")));
}

}  // namespace sennit::topo
