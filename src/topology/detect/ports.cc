// RDMA ports and network interfaces. Where sysfs lists them, its list replaces hwloc's.
#include <net/if.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "topology/detect/sources.h"
#include "topology/detect/verbs.h"

namespace sennit::topo {
namespace {

// By PCI function; those that have none are under "".
using PortsByFunction = std::map<std::string, std::vector<Port>>;

// A host of containers may have hundreds.
constexpr size_t kMostVirtualInterfaces = 8;

std::vector<Port> rdma_ports_in_sysfs(const Sysfs& sysfs, const std::string& name) {
  const std::string device = "/sys/class/infiniband/" + name;
  const bool is_channel_adapter = sysfs.number(device + "/node_type", 1) == 1;  // not iWARP, not EFA
  std::vector<Port> ports;
  for (const std::string& number : sysfs.list(device + "/ports")) {
    const std::string folder = fmt::format("{}/ports/{}/", device, number);
    const std::string layer = sysfs.text(folder + "link_layer");
    constexpr int kActive = 4;
    ports.push_back({.name = name,
                     .number = std::atoi(number.c_str()),
                     .gbps = sysfs.number(folder + "rate") / 8,
                     .layer = is_channel_adapter && layer == "InfiniBand" ? LinkLayer::kInfiniband
                              : is_channel_adapter && layer == "Ethernet" ? LinkLayer::kRoce
                                                                          : LinkLayer::kOtherRdma,
                     .is_down = sysfs.number(folder + "state", kActive) != kActive});
  }
  return ports;
}

// GPUDirect needs a peer-memory module, or else dma-buf in both drivers. NVIDIA's has it if it is the open one.
Answer gpu_direct_through(const Sysfs& sysfs, const Port& port, const VerbsDevice* device) {
  const std::string driver = sysfs.text("/proc/driver/nvidia/version");
  const bool is_open = driver.find("Open Kernel Module") != std::string::npos;
  if (is_open && device != nullptr && device->takes_dma_buf) return Answer::kYes;
  if (port.layer == LinkLayer::kOtherRdma) return Answer::kUnknown;  // EFA's driver has a way of its own
  for (const char* module :
       {"/sys/module/nvidia_peermem", "/sys/kernel/mm/memory_peers/nv_mem", "/sys/kernel/mm/memory_peers/nv_mem_nc"}) {
    if (sysfs.has(module)) return Answer::kYes;
  }
  return driver.empty() || (is_open && device == nullptr) ? Answer::kUnknown : Answer::kNo;
}

void find_rdma_ports(PortsByFunction& found, Machine& machine, const Sysfs& sysfs, const char* verbs_library) {
  const std::vector<std::string> names = sysfs.list("/sys/class/infiniband");
  if (names.empty()) return;
  const auto opened = ask_verbs(verbs_library);
  const auto is_opened = [&](const std::string& name) { return opened && opened->contains(name); };
  const size_t usable = std::count_if(names.begin(), names.end(), is_opened);
  if (!opened) {
    machine.remarks.push_back(
        fmt::format("RDMA ports come from sysfs alone, since {} is not installed. Install rdma-core.", verbs_library));
  } else if (usable < names.size()) {
    machine.remarks.push_back(fmt::format(
        "Verbs cannot open {} of the {} RDMA devices, which are {}. A container needs their files in /dev/infiniband.",
        names.size() - usable, names.size(), usable == 0 ? "shown as sysfs has them" : "left out"));
  }
  for (const std::string& name : names) {
    if (usable != 0 && !is_opened(name)) continue;
    const VerbsDevice* device = is_opened(name) ? &opened->at(name) : nullptr;
    // The rates in sysfs include those that are newer than verbs' field for them.
    std::vector<Port> ports = rdma_ports_in_sysfs(sysfs, name);
    if (ports.empty() && device != nullptr) ports = device->ports;
    const std::string function = pci_function_of(sysfs, "/sys/class/infiniband/" + name);
    for (Port& port : ports) {
      port.is_virtual = function.empty();  // Soft-RoCE or SoftiWARP
      port.gdr = port.is_virtual ? Answer::kNo : gpu_direct_through(sysfs, port, device);
      found[function].push_back(port);
    }
  }
}

// Drivers say "unknown" as -1, some of them in 16 or 32 bits without a sign.
double interface_gbps(double megabits) {
  return megabits < 0 || megabits == 0xffff || megabits == 0xffffffff ? 0 : megabits / 8000;
}

void find_interfaces(PortsByFunction& found, const Sysfs& sysfs) {
  const PortsByFunction rdma = found;
  std::vector<Port> virtual_ones;
  for (const std::string& name : sysfs.list("/sys/class/net")) {
    const std::string folder = "/sys/class/net/" + name;
    const std::string function = pci_function_of(sysfs, folder), state = sysfs.text(folder + "/operstate");
    const auto flags = static_cast<unsigned>(sysfs.number(folder + "/flags"));
    // Beside an RDMA device, it is the same wire under another name.
    if (state.empty() || (flags & IFF_LOOPBACK) != 0 || (!function.empty() && rdma.contains(function))) continue;
    const Port port{.name = name,
                    .gbps = interface_gbps(sysfs.number(folder + "/speed")),
                    .layer = LinkLayer::kEthernet,
                    .gdr = Answer::kNo,
                    .is_down = state != "up" && (state != "unknown" || (flags & IFF_UP) == 0),
                    .is_virtual = !sysfs.has(folder + "/device")};
    if (!port.is_virtual) {
      found[function].push_back(port);
    } else if (!port.is_down && !sysfs.has(folder + "/master") && virtual_ones.size() < kMostVirtualInterfaces) {
      virtual_ones.push_back(port);
    }
  }
  for (const Port& port : virtual_ones) found[""].push_back(port);
}

}  // namespace

void add_ports(Machine& machine, const Sysfs& sysfs, const char* verbs_library) {
  PortsByFunction found;
  find_rdma_ports(found, machine, sysfs, verbs_library);
  find_interfaces(found, sysfs);
  if (sysfs.has("/sys/class/net")) {
    leave_out(machine, NodeKind::kNic, [](const Node& node) { return node.bus_id.empty(); });
    const int unusable =
        leave_out(machine, NodeKind::kNic, [&](const Node& node) { return !found.contains(node.bus_id); });
    if (unusable != 0) {
      machine.remarks.push_back(
          fmt::format("This process has no interface on {} of the NICs, so they are left out.", unusable));
    }
  }
  for (const auto& [function, ports] : found) {
    machine.nodes[place_pci_function(machine, sysfs, function, NodeKind::kNic)].ports = ports;
  }
}

}  // namespace sennit::topo
