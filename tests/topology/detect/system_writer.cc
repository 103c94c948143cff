#include "topology/detect/system_writer.h"

#include <algorithm>

#include "base/text.h"

namespace sennit::test {
namespace {

using topo::LinkLayer;
using topo::NodeKind;

// The bridges that a machine has no nodes for get addresses in a domain of their own.
class SystemWriter {
 public:
  explicit SystemWriter(const StandInMachine& files) : files_(files), machine_(files.machine()) {}

  std::string whole() {
    std::map<int, std::vector<int>> packages;
    std::vector<int> cpus = machine_.all_of(NodeKind::kCpu);
    const auto number_of = [&](int node) { return std::stoi(machine_.nodes[node].cpu.cpus); };
    std::sort(cpus.begin(), cpus.end(), [&](int a, int b) { return number_of(a) < number_of(b); });
    std::string inside, online;
    for (const int cpu : cpus) {
      packages[machine_.nodes[cpu].cpu.package].push_back(cpu);
      online += fmt::format("{}{}", online.empty() ? "" : ",", machine_.nodes[cpu].cpu.numa);
    }
    files_.write("/sys/devices/system/node/online", online);
    interface("/sys/devices/virtual", {.name = "lo", .layer = LinkLayer::kEthernet, .is_virtual = true});
    for (const auto& [number, nodes] : packages) inside += package(number, nodes);
    const std::string& arch = machine_.nodes[cpus[0]].cpu.arch;
    return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n"
           "<topology version=\"2.0\">\n" +
           object("Machine", sets(0, cpus), info("Architecture", arch == "arm64" ? "aarch64" : arch) + inside) +
           "</topology>";
  }

 private:
  static std::string object(const char* type, const std::string& attributes, const std::string& inside = "") {
    return fmt::format("<object type=\"{}\" {}>\n{}</object>\n", type, attributes, inside);
  }

  static std::string info(const char* name, const std::string& value) {
    return value.empty() || value == "0" ? "" : fmt::format("<info name=\"{}\" value=\"{}\"/>\n", name, value);
  }

  static std::string mask(const std::vector<int>& bits) {
    uint32_t words[8] = {};
    for (const int bit : bits) words[7 - bit / 32 % 8] |= 1U << bit % 32;
    std::string text;
    for (const uint32_t word : words) text += fmt::format("{}0x{:08x}", text.empty() ? "" : ",", word);
    return text;
  }

  std::string sets(int number, const std::vector<int>& nodes) const {
    std::vector<int> cpus, numas;
    for (const int node : nodes) {
      cpus.push_back(std::stoi(machine_.nodes[node].cpu.cpus));
      numas.push_back(machine_.nodes[node].cpu.numa);
    }
    return fmt::format(R"(os_index="{0}" cpuset="{1}" complete_cpuset="{1}" nodeset="{2}" complete_nodeset="{2}")",
                       number, mask(cpus), mask(numas));
  }

  std::string package(int number, const std::vector<int>& nodes) {
    const topo::Cpu& first = machine_.nodes[nodes[0]].cpu;
    std::string inside = info("CPUVendor", first.vendor) + info("CPUFamilyNumber", std::to_string(first.family)) +
                         info("CPUModelNumber", std::to_string(first.model));
    for (const int node : nodes) {
      const topo::Cpu& cpu = machine_.nodes[node].cpu;
      const std::string folder = "/sys/devices/system/cpu/cpu" + cpu.cpus, own = sets(std::stoi(cpu.cpus), {node});
      files_.write(fmt::format("/sys/devices/system/node/node{}/cpulist", cpu.numa), cpu.cpus);
      files_.write(folder + "/topology/physical_package_id", std::to_string(number));
      files_.write(folder + "/cache/index3/shared_cpu_list", cpu.cpus);
      files_.write(folder + "/cache/index3/size", fmt::format("{}K", cpu.caches[0].bytes >> 10));
      inside += object("L3Cache", fmt::format(R"({} cache_size="{}" depth="3")", own, cpu.caches[0].bytes),
                       object("NUMANode", sets(cpu.numa, {node})) + object("PU", own) + host_bridges(node));
    }
    return object("Package", sets(number, nodes), inside);
  }

  std::string host_bridges(int parent) {
    const std::string folder = fmt::format("/sys/devices/pci{:04x}:00", parent), inside = children(parent, folder);
    std::string xml = inside.empty() ? "" : object("Bridge", R"(bridge_type="0-1" bridge_pci="0000:[00-ff]")", inside);
    for (const int bridge : machine_.all_of(NodeKind::kHostBridge)) {
      if (machine_.nodes[bridge].parent == parent) xml += host_bridges(bridge);
    }
    return xml;
  }

  // Each behind a root port, or a switch's downstream port.
  std::string children(int parent, const std::string& folder) {
    std::string xml;
    for (int node = parent + 1; node < static_cast<int>(machine_.nodes.size()); ++node) {
      const topo::Node& self = machine_.nodes[node];
      if (self.parent != parent || self.kind == NodeKind::kHostBridge) continue;
      if (self.bus_id.empty()) {
        for (const topo::Port& port : self.ports) interface("/sys/devices/platform", port);
        continue;
      }
      const std::string port = fmt::format("{:04x}:{:02x}:00.0", 0xfe00 + node / 256, node % 256);
      xml += bridge(port, self, function(node, fmt::format("{}/{}/{}", folder, port, self.bus_id)));
    }
    return xml;
  }

  static std::string pci(const std::string& bus_id, int pci_class, const topo::Node& node) {
    const double coding = node.uplink.gts < 8 ? 0.8 : 128.0 / 130;
    return fmt::format(R"(pci_busid="{}" pci_type="{:04x} [{:04x}:{:04x}] [0000:0000] 00" pci_link_speed="{:f}")",
                       bus_id, pci_class, node.vendor_id, node.device_id,
                       node.uplink.gts * node.uplink.width * coding / 8);
  }

  static std::string bridge(const std::string& bus_id, const topo::Node& node, const std::string& inside) {
    return object("Bridge", R"(bridge_type="1-1" bridge_pci="0000:[01-ff]" )" + pci(bus_id, 0x604, node), inside);
  }

  std::string function(int node, const std::string& folder) {
    const topo::Node& self = machine_.nodes[node];
    const int pci_class = self.kind == NodeKind::kGpu         ? 0x302
                          : self.kind == NodeKind::kNic       ? 0x200
                          : self.kind == NodeKind::kPciSwitch ? 0x604
                                                              : 0x880;
    files_.link("/sys/bus/pci/devices/" + self.bus_id, folder);
    files_.write(folder + "/class", fmt::format("0x{:04x}00", pci_class));
    files_.write(folder + "/vendor", fmt::format("0x{:04x}", self.vendor_id));
    files_.write(folder + "/device", fmt::format("0x{:04x}", self.device_id));
    files_.write(folder + "/numa_node", std::to_string(machine_.nodes[machine_.cpu_of(node)].cpu.numa));
    if (self.uplink.gts > 0) {
      const double idle_gts = self.kind == NodeKind::kGpu ? 2.5 : self.uplink.gts;
      files_.write(folder + "/max_link_speed", fmt::format("{:.1f} GT/s PCIe", self.uplink.gts));
      files_.write(folder + "/current_link_speed", fmt::format("{:.1f} GT/s PCIe", idle_gts));
      files_.write(folder + "/max_link_width", std::to_string(self.uplink.most_width));
      files_.write(folder + "/current_link_width", std::to_string(self.uplink.width));
    }
    if (self.kind == NodeKind::kPciSwitch) return bridge(self.bus_id, self, children(node, folder));
    std::string inside;
    for (const topo::Port& port : self.ports) inside += interface(folder, port);
    return object("PCIDev", pci(self.bus_id, pci_class, self), inside);
  }

  std::string interface(const std::string& device, const topo::Port& port) {
    const bool is_rdma = port.layer != LinkLayer::kEthernet;
    const std::string kind = is_rdma ? "/infiniband/" : "/net/";
    const std::string folder = (port.is_virtual ? "/sys/devices/virtual" : device) + kind + port.name;
    files_.link("/sys/class" + kind + port.name, folder);
    if (!port.is_virtual) files_.link(folder + "/device", device);
    if (is_rdma) {
      const std::string place = fmt::format("{}/ports/{}/", folder, port.number);
      files_.write(folder + "/node_type", port.layer == LinkLayer::kOtherRdma ? "7: unspecified" : "1: CA");
      files_.write(place + "rate", fmt::format("{} Gb/sec (4X)", port.gbps * 8));
      files_.write(place + "state", port.is_down ? "1: DOWN" : "4: ACTIVE");
      files_.write(place + "link_layer", port.layer == LinkLayer::kInfiniband ? "InfiniBand" : "Ethernet");
      if (port.gdr == topo::Answer::kYes) files_.write("/sys/module/nvidia_peermem/version", "1");
    } else {
      files_.write(folder + "/operstate", port.is_down ? "down" : "up");
      files_.write(folder + "/flags", port.name == "lo" ? "0x9" : "0x1003");
      files_.write(folder + "/speed", fmt::format("{}", port.gbps > 0 ? port.gbps * 8000 : -1));
    }
    return port.is_virtual ? ""
                           : object("OSDev", fmt::format(R"(name="{}" osdev_type="{}")", port.name, is_rdma ? 3 : 2));
  }

  const StandInMachine& files_;
  const topo::Machine& machine_;
};

}  // namespace

std::string write_system(const StandInMachine& files) { return SystemWriter(files).whole(); }

}  // namespace sennit::test
