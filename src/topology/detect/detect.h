// Looks at the machine that this process runs on. A source that is missing or fails leaves a remark, and no error.
#pragma once

#include <span>
#include <vector>

#include "topology/host.h"
#include "topology/machine.h"

namespace sennit::topo {

// As for dlopen.
struct Libraries {
  const char* hwloc = "libhwloc.so.15";
  const char* nvml = "libnvidia-ml.so.1";
  const char* verbs = "libibverbs.so.1";
};

// What hwloc, NVML, verbs and sysfs tell, under the file that SENNIT_TOPO_FILE or NCCL_TOPO_FILE names. It throws only
// for the former. Devices that this process cannot use are left out, so processes of one machine may see different
// ones.
Machine detect_machine(const Libraries& libraries = {});
// The same, detected once in a process. Any thread.
const Machine& this_machine();

// The ranks in an order that keeps those of one package, NUMA node and last-level cache together, and is rank order
// otherwise. It does not look at the machine if the ranks' CPUs are all the same.
std::vector<int> order_by_cpus(std::span<const HostShare> ranks);
// Likewise, for lists of CPU numbers.
std::vector<int> order_by_cpu_lists(std::span<const std::vector<int>> ranks);

}  // namespace sennit::topo
