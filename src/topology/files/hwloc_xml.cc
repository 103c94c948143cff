// hwloc's XML. Its own library cannot do this: a release reads no format newer than its own.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/hwloc.h"
#include "topology/files/pci_ids.h"

namespace sennit::topo {
namespace {

constexpr int kNewestHwlocFormat = 3;

// The rates of generation 1, to which an idle GPU lowers its link: 0.25 GB/s a lane.
bool is_idle_rate(double gbps) { return gbps <= 4 && std::fmod(gbps, 0.25) == 0; }

class HwlocReader {
 public:
  HwlocReader(const Xml& xml, int format) : xml_(xml), format_(format), cpus_(xml, machine_) {}

  Machine read() {
    const Element top = xml_.root().child("object");
    for (const char* name : {"HostName", "DMIProductName", "PlatformModel"}) {
      if (machine_.name.empty()) machine_.name = info_of(top, name);
    }
    read_locality(top);
    read_hwloc_links(xml_, objects_, machine_);
    if (is_unplaced_) {
      machine_.remarks.emplace_back("hwloc does not know which NUMA node some devices are near. The first is assumed.");
    }
    if (has_idle_gpu_) {
      machine_.remarks.emplace_back("hwloc saw some GPUs' PCIe links at an idle speed. Their speed counts as unknown.");
    }
    return std::move(machine_);
  }

 private:
  // The machine, a package, a group, a cache or the like: devices may hang from any.
  void read_locality(Element object) {
    const std::string_view type = text_of(object, "type");
    const auto is_device = [](Element child) {
      return starts_with_any(text_of(child, "type"), {"Bridge", "PCIDev", "OSDev"});
    };
    const bool is_package = type == "Package" || type == "Socket";
    const int cpu = is_package || object.find_child(is_device) ? cpus_.node_near(object) : kNoNode;
    if (is_package) objects_[text_of(object, "gp_index")] = cpu;
    bool has_devices = false;
    for (const Element child : object.children("object")) {
      if (is_device(child)) {
        has_devices |= read_device(child, cpu, {});
      } else {
        read_locality(child);
      }
    }
    if (has_devices && cpus_.spans_nodes(object)) is_unplaced_ = true;
  }

  // Bridges alternate on the way down: a root or downstream `port`, then a switch's upstream port, which stands for the
  // switch. Returns whether anything below is of interest.
  bool read_device(Element object, int parent, Element port) {
    const size_t before = machine_.nodes.size();
    const std::string_view type = text_of(object, "type");
    if (type == "PCIDev") read_function(object, parent, port);
    if (type == "OSDev" && is_network(object)) {
      Node node;
      node.kind = NodeKind::kNic;
      node.parent = parent;
      node.ports.push_back(read_port(object, 0));
      xml_.add(machine_, std::move(node));
    }
    if (type != "Bridge") return machine_.nodes.size() > before;

    const bool is_host = text_of(object, "bridge_type").starts_with('0');
    const bool is_node = is_host || port;
    if (is_node) {
      Node node = is_host ? Node{} : read_pci(object).first;
      node.kind = is_host ? NodeKind::kHostBridge : NodeKind::kPciSwitch;
      parent = add(std::move(node), parent);
    }
    bool has_any = false;
    for (const Element child : object.children("object")) {
      has_any |= read_device(child, parent, is_node ? Element() : object);
    }
    if (!has_any) machine_.nodes.resize(before);
    return has_any;
  }

  int add(Node node, int parent) {
    node.parent = parent;
    if (!bus_ids_.insert(node.bus_id).second) node.bus_id.clear();
    return xml_.add(machine_, std::move(node));
  }

  double link_gbps(Element object) const {
    const double gbps = leading_number(text_of(object, "pci_link_speed"));
    if (gbps > kMostGbps) xml_.refuse_attribute(object, "pci_link_speed", "a link's speed in GB/s");
    return gbps;
  }

  // With its class.
  std::pair<Node, int> read_pci(Element object) const {
    std::string_view ids = text_of(object, "pci_type");  // "0302 [10de:15f9] [10de:116b] a1"
    const auto next_id = [&] {
      const int64_t id = parse_integer(take_word(ids, " [:]"), 16).value_or(-1);
      if (id < 0 || id > 0xffff) xml_.refuse_attribute(object, "pci_type", "a PCI class, vendor and device");
      return static_cast<uint16_t>(id);
    };
    Node node;
    const int pci_class = next_id();
    node.vendor_id = next_id();
    node.device_id = next_id();
    node.bus_id = xml_.bus_id(object, "pci_busid");
    node.model = info_of(object, "PCIDevice");
    node.uplink.total_gbps = link_gbps(object);
    return {std::move(node), pci_class};
  }

  void read_function(Element object, int parent, Element port) {
    auto [node, pci_class] = read_pci(object);
    const auto is_rocm = [](Element device) { return text_of(device, "name").starts_with("rsmi"); };
    if ((node.vendor_id != 0 && is_gpu_class(pci_class, node.vendor_id)) || object.find_child(is_rocm)) {
      read_gpu(object, port, node);
      const int gpu = add(std::move(node), parent);
      objects_[text_of(object, "gp_index")] = gpu;
      for (const Element device : object.children("object")) objects_[text_of(device, "gp_index")] = gpu;
    } else if (is_nic_class(pci_class)) {
      Element device = object.find_child([&](Element each) { return is_verbs(each); });
      if (!device) device = object.find_child([&](Element each) { return is_network(each); });
      node.kind = NodeKind::kNic;
      node.ports.push_back(read_port(device, pci_class));
      add(std::move(node), parent);
    } else if (text_of(object, "subtype") == "NVSwitch" ||
               (pci_class == kNvSwitchClass && node.vendor_id == kNvidiaVendor)) {
      objects_[text_of(object, "gp_index")] = kAnyNvSwitch;
    }
  }

  void read_gpu(Element object, Element port, Node& node) {
    node.kind = NodeKind::kGpu;
    for (const Element device : object.children("object")) {
      const std::string_view name = text_of(device, "name");
      node.gpu.index = std::max({node.gpu.index, number_after("nvml", name), number_after("rsmi", name)});
      if (!info_of(device, "GPUModel").empty()) node.model = info_of(device, "GPUModel");
      if (!info_of(device, "NVIDIAUUID").empty()) node.gpu.uuid = info_of(device, "NVIDIAUUID");
    }
    // A GPU's own figure may be what it could do, in a slot that is narrower.
    const double own = std::exchange(node.uplink.total_gbps, 0);
    for (const double gbps : {own, link_gbps(port)}) {
      if (!is_idle_rate(gbps) && (node.uplink.total_gbps == 0 || gbps < own)) node.uplink.total_gbps = gbps;
    }
    if (own > 0 && node.uplink.total_gbps == 0) has_idle_gpu_ = true;
  }

  // Format 3 has a bit for each type where the others have a number.
  bool has_type(Element device, int number, int bit) const {
    const int type = xml_.integer(device, "osdev_type", -1, 0xffff, -1);
    return type >= 0 && (format_ < 3 ? type == number : (type & bit) != 0);
  }
  bool is_verbs(Element device) const { return has_type(device, 3, 32) || text_of(device, "name").starts_with("mlx"); }
  bool is_network(Element device) const { return has_type(device, 2, 16) || is_verbs(device); }

  // Of a verbs device's ports, the first that is active stands for the function.
  Port read_port(Element device, int pci_class) const {
    Port port;
    port.name = text_of(device, "name");
    port.layer = device ? LinkLayer::kEthernet : layer_of_class(pci_class);
    if (!is_verbs(device)) return port;
    port.layer = rdma_layer(port.name, pci_class);
    port.number = 1;
    for (int number = 1; number <= 4; ++number) {
      const std::string_view state = info_of(device, fmt::format("Port{}State", number).c_str());
      if (state.empty()) break;
      port.is_down = state != "4";  // IBV_PORT_ACTIVE
      if (port.is_down) continue;
      port.number = number;
      break;
    }
    return port;
  }

  const Xml& xml_;
  int format_;
  Machine machine_;
  HwlocCpus cpus_;
  HwlocObjects objects_;
  std::set<std::string> bus_ids_;
  bool is_unplaced_ = false;
  bool has_idle_gpu_ = false;
};

}  // namespace

Machine read_hwloc_topology(const Xml& xml) {
  const double version = leading_number(text_of(xml.root(), "version"));  // format 1 states none
  if (version >= kNewestHwlocFormat + 1) {
    refuse(xml.place(xml.root()), fmt::format("hwloc's format {} is newer than this Sennit reads", version),
           "Update Sennit, or export an older format with `lstopo --export-xml-flags`");
  }
  if (!xml.root().child("object")) {
    refuse(xml.place(xml.root()), "<topology> has no <object>", "Export it again with `lstopo FILE.xml`");
  }
  return HwlocReader(xml, static_cast<int>(version)).read();
}

}  // namespace sennit::topo
