// What NVML tells of the GPUs that this process may use.
#pragma once

#include <string>
#include <vector>

#include "topology/detect/nvml_api.h"
#include "topology/detect/sysfs.h"
#include "topology/machine.h"

namespace sennit::topo {

struct NvlinkEnd {
  nvml::RemoteKind kind = nvml::kRemoteUnknown;
  std::string bus_id;  // empty where a hypervisor hides it
};

struct NvmlGpu {
  Node node;                       // with no parent
  std::vector<NvlinkEnd> nvlinks;  // that are up
  int idle_nvlinks = 0;            // broken, not wired, or switched off in this model
  Link c2c{LinkKind::kC2c};
  std::vector<Answer> p2p;  // with each GPU in the report, by any path
};

struct NvmlReport {
  std::string failure;  // why NVML did not answer at all
  std::vector<NvmlGpu> gpus;
  std::vector<std::string> remarks;
};

NvmlReport ask_nvml(const char* library);

// Adds the GPUs that the machine lacks, and replaces what it had of the others and their links.
void add_nvml_report(Machine& machine, const Sysfs& sysfs, const NvmlReport& report);

}  // namespace sennit::topo
