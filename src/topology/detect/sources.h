// The steps of detection. Each adds what one source knows to the machine, and a remark for what the user should know.
#pragma once

#include <functional>
#include <string>

#include "topology/detect/sysfs.h"
#include "topology/machine.h"

namespace sennit::topo {

// Drops those devices of that kind, and returns how many.
int leave_out(Machine& machine, NodeKind kind, const std::function<bool(const Node&)>& is_unusable);

// The NUMA nodes, with the PCIe tree if `with_devices`. It has no nodes if hwloc fails.
Machine machine_from_hwloc(const char* library, bool with_devices);
// The NUMA nodes: at least one.
void add_cpus_from_sysfs(Machine& machine, const Sysfs& sysfs);

std::string pci_folder(const std::string& bus_id);
// The PCI function that a path in sysfs lies under, or empty.
std::string pci_function_of(const Sysfs& sysfs, const std::string& path);
// The function's node, now of that kind. If the machine lacks it, it is added with the bridges that sysfs shows above
// it.
int place_pci_function(Machine& machine, const Sysfs& sysfs, const std::string& bus_id, NodeKind kind);
void add_gpus_from_sysfs(Machine& machine, const Sysfs& sysfs);
void refine_pci_links(Machine& machine, const Sysfs& sysfs);

// Also leaves out the NICs that this process cannot use.
void add_ports(Machine& machine, const Sysfs& sysfs, const char* verbs_library);

}  // namespace sennit::topo
