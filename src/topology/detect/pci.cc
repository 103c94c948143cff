// PCI functions in sysfs, where a function's folder lies in those of the bridges above it.
#include <algorithm>

#include "topology/detect/sources.h"
#include "topology/files/fields.h"
#include "topology/files/pci_ids.h"

namespace sennit::topo {
namespace {

bool looks_like_bus_id(const std::string& name) { return !name.empty() && canonical_bus_id(name) == name; }

int numa_node_above(const Machine& machine, const Sysfs& sysfs, const std::string& bus_id) {
  const int numa = static_cast<int>(sysfs.number(pci_folder(bus_id) + "/numa_node", -1));
  const std::vector<int> cpus = machine.all_of(NodeKind::kCpu);
  const auto found = std::find_if(cpus.begin(), cpus.end(), [&](int n) { return machine.nodes[n].cpu.numa == numa; });
  return found != cpus.end() ? *found : cpus.empty() ? kNoNode : cpus[0];
}

int find_or_add_pci_node(Machine& machine, const Sysfs& sysfs, const std::string& bus_id, NodeKind kind, int parent) {
  if (const int known = machine.find_bus_id(bus_id); known != kNoNode) return known;
  Node node;
  node.kind = kind;
  node.parent = parent;
  node.bus_id = bus_id;
  node.vendor_id = static_cast<uint16_t>(sysfs.number(pci_folder(bus_id) + "/vendor"));
  node.device_id = static_cast<uint16_t>(sysfs.number(pci_folder(bus_id) + "/device"));
  return machine.add(node);
}

// Functions without a link of their own report 0, 63 or 255.
int lanes_in(const Sysfs& sysfs, const std::string& path) {
  const double lanes = sysfs.number(path);
  return lanes >= 1 && lanes <= 32 ? static_cast<int>(lanes) : 0;
}

}  // namespace

std::string pci_folder(const std::string& bus_id) { return "/sys/bus/pci/devices/" + bus_id; }

std::string pci_function_of(const Sysfs& sysfs, const std::string& path) {
  std::string bus_id;
  for (const std::string& folder : sysfs.way_to(path)) {
    if (looks_like_bus_id(folder)) {
      bus_id = folder;
    } else if (folder.starts_with("usb")) {
      return "";  // the function is only its controller
    }
  }
  return bus_id;
}

int place_pci_function(Machine& machine, const Sysfs& sysfs, const std::string& bus_id, NodeKind kind) {
  int node = machine.find_bus_id(bus_id);
  if (node == kNoNode) {
    const std::vector<std::string> way = sysfs.way_to(pci_folder(bus_id));
    const auto chain = std::find_if_not(way.rbegin(), way.rend(), looks_like_bus_id) - way.rbegin();
    node = numa_node_above(machine, sysfs, bus_id);
    // Counting up from the function, bridges pair off as the two sides of a switch. One left over is a root port.
    for (auto above = (chain - 1) / 2 * 2; above > 0; above -= 2) {
      node = find_or_add_pci_node(machine, sysfs, way.rbegin()[above], NodeKind::kPciSwitch, node);
    }
    node = find_or_add_pci_node(machine, sysfs, bus_id, kind, node);
  }
  machine.nodes[node].kind = kind;
  return node;
}

void add_gpus_from_sysfs(Machine& machine, const Sysfs& sysfs) {
  for (const std::string& bus_id : sysfs.list(pci_folder(""))) {
    const std::string folder = pci_folder(bus_id);
    const auto vendor = static_cast<uint16_t>(sysfs.number(folder + "/vendor"));
    if (vendor != 0 && is_gpu_class(static_cast<int>(sysfs.number(folder + "/class")) >> 8, vendor)) {
      place_pci_function(machine, sysfs, bus_id, NodeKind::kGpu);
    }
  }
}

void refine_pci_links(Machine& machine, const Sysfs& sysfs) {
  for (Node& node : machine.nodes) {
    if (node.bus_id.empty() || node.kind == NodeKind::kHostBridge) continue;
    std::string folder = pci_folder(node.bus_id);
    if (sysfs.has(folder + "/physfn")) folder += "/physfn";  // a virtual function uses its owner's link
    // An idle GPU lowers its speed, and that of a switch on its card. A slow NIC stays slow.
    double gts = node.kind == NodeKind::kNic ? sysfs.number(folder + "/current_link_speed") : 0;
    if (gts == 0) {
      gts = sysfs.number(folder + "/max_link_speed");
      gts = std::min(gts, sysfs.number(folder + "/../max_link_speed", gts));
    }
    const int width = lanes_in(sysfs, folder + "/current_link_width");
    if (gts > 0 && width > 0)
      node.uplink = {gts, width, std::max(width, lanes_in(sysfs, folder + "/max_link_width")), 0};
  }
}

}  // namespace sennit::topo
