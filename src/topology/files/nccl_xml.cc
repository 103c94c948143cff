// The topology XML of NCCL and RCCL: their dumps, and the partial files that cloud vendors write.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/link_tally.h"
#include "topology/files/nccl_ports.h"
#include "topology/files/pci_ids.h"
#include "topology/files/remarks.h"
#include "topology/files/xml.h"

namespace sennit::topo {
namespace {

constexpr int kCpuBridgeCode = 0x068001;  // as the class of an NVLink's target: a POWER CPU

class NcclReader {
 public:
  explicit NcclReader(const Xml& xml) : xml_(xml), ports_(xml) {}

  Machine read() {
    const std::string_view host =
        text_of(xml_.root().find_child([](Element e) { return !!e.attribute("host_hash"); }), "host_hash");
    if (xml_.root().next_sibling("system")) remark(kOtherHosts);
    for (const Element cpu : xml_.root().children("cpu")) {
      const std::string_view hash = text_of(cpu, "host_hash");
      const int numa = xml_.integer(cpu, "numaid", -1, 0xffff, -1);
      if ((!hash.empty() && hash != host) || (cpus_.contains(numa) && repeats_bus_id(cpu))) {
        remark(kOtherHosts);
        continue;
      }
      if (!cpus_.contains(numa)) cpus_[numa] = add_cpu(cpu, numa);
      read_below(cpu, cpus_[numa]);
    }
    if (cpus_.empty()) {
      refuse(xml_.place(xml_.root()), "<system> has no <cpu>", "Put each <pci> in the <cpu> of its NUMA node");
    }
    LinkTally tally(machine_);
    for (const auto& [node, gpu] : gpus_) read_links(gpu, node, tally);
    tally.settle();
    return std::move(machine_);
  }

 private:
  static constexpr const char* kOtherHosts = "The file describes several hosts. Only the first is read.";

  void remark(const char* text) {
    if (remarked_.insert(text).second) machine_.remarks.emplace_back(text);
  }

  bool repeats_bus_id(Element parent) const {
    for (const Element pci : parent.children("pci")) {
      if (places_.contains(xml_.bus_id(pci, "busid")) || repeats_bus_id(pci)) return true;
    }
    return false;
  }

  int add_cpu(Element element, int numa) {
    Node node;
    node.kind = NodeKind::kCpu;
    node.cpu.numa = numa;
    std::vector<int> cpus = xml_.mask(element, "affinity");
    const int offset = xml_.integer(element, "affinity_offset", 0, kMostCpus, 0);
    for (int& cpu : cpus) cpu += offset;
    node.cpu.cpus = to_cpu_list(cpus);
    node.cpu.arch = text_of(element, "arch");
    node.cpu.vendor = text_of(element, "vendor");
    // Older versions put the extended family in the upper digit, where CPUID means it to be added: 0x8f is 23.
    const int family = std::max(xml_.integer(element, "familyid", -1, 0xffff, 0), 0);
    node.cpu.family = family > 0x7f && family % 16 == 15 ? 15 + family / 16 : family;
    node.cpu.model = std::max(xml_.integer(element, "modelid", -1, 0xffff, 0), 0);
    return xml_.add(machine_, std::move(node));
  }

  void read_below(Element element, int parent) {
    for (const Element pci : element.children("pci")) read_pci(pci, parent);
    add_loose_ports(element, parent);
  }

  // Each has a node to itself, since nothing says that they share a link.
  void add_loose_ports(Element holder, int parent) {
    for (Port& port : ports_.read(holder, 0)) {
      Node node;
      node.kind = NodeKind::kNic;
      node.parent = parent;
      node.ports.push_back(std::move(port));
      xml_.add(machine_, std::move(node));
    }
  }

  int add_placed(Element pci, NodeKind kind, Node node) {
    node.kind = kind;
    const bool is_new = node.bus_id.empty() || places_.emplace(node.bus_id, machine_.nodes.size()).second;
    if (!is_new && kind == NodeKind::kGpu) {
      refuse(xml_.place(pci), fmt::format("the bus id {} is given twice", node.bus_id),
             "Remove or correct one of them");
    }
    if (!is_new) node.bus_id.clear();  // vendors invent the ids of switches
    return xml_.add(machine_, std::move(node));
  }

  void read_pci(Element pci, int parent) {
    Node node;
    node.parent = parent;
    node.bus_id = xml_.bus_id(pci, "busid");
    node.vendor_id = xml_.integer(pci, "vendor", 0, 0xffff, 0);
    node.device_id = xml_.integer(pci, "device", 0, 0xffff, 0);
    node.uplink.gts = leading_number(text_of(pci, "link_speed"));
    if (node.uplink.gts > 1024) xml_.refuse_attribute(pci, "link_speed", "a PCIe speed such as \"16.0 GT/s PCIe\"");
    const int width = xml_.integer(pci, "link_width", -1, 255, 0);
    node.uplink.width = width > 0 && width <= 32 ? width : 0;  // Linux gives 63 or 255 where there is no link
    const int pci_class = xml_.integer(pci, "class", 0, 0xffffff, 0) >> 8;

    if (const Element gpu = pci.child("gpu"); gpu || is_gpu_class(pci_class, node.vendor_id)) {
      node.gpu = read_gpu(gpu);
      gpus_.emplace_back(add_placed(pci, NodeKind::kGpu, std::move(node)), gpu);
      read_below(pci, parent);
    } else if (pci.child("pci") || pci_class == kPciBridgeClass) {
      read_below(pci, add_placed(pci, NodeKind::kPciSwitch, std::move(node)));
    } else if (pci_class == kHostBridgeClass) {
      if (pci.child("nic")) remark("The file hides where some NICs are. They are put directly under their CPU.");
      add_loose_ports(pci, parent);
    } else if (pci.child("nic") || is_nic_class(pci_class)) {
      node.ports = ports_.read(pci, pci_class);
      if (!pci.child("nic").child("net")) node.ports.emplace_back().layer = layer_of_class(pci_class);
      if (!node.ports.empty()) add_placed(pci, NodeKind::kNic, std::move(node));
    } else if (pci_class == 0) {
      remark(kPlacesOnlyRemark);
      add_placed(pci, NodeKind::kUnknown, std::move(node));
    }
  }

  Gpu read_gpu(Element element) {
    if (!element) remark(kNoLinksRemark);
    if (element.next_sibling("gpu")) remark("Several ranks or partitions share a GPU. It is counted once.");
    Gpu gpu;
    gpu.index = xml_.integer(element, "dev", -1, kMostGpuIndex, -1);
    gpu.gdr = xml_.answer(element, "gdr");
    // RCCL's "sm" counts compute units, and its older files have "910" for gfx90a.
    const std::string gcn(text_of(element, "gcn"));
    if (gcn.empty()) {
      gpu.sm = std::max(xml_.integer(element, "sm", -1, 9999, 0), 0);
    } else {
      gpu.gcn = gcn == "910" ? "gfx90a" : gcn.starts_with("gfx") ? gcn.substr(0, gcn.find(':')) : "gfx" + gcn;
    }
    return gpu;
  }

  int target_of(Element link, int gpu, LinkTally& tally) {
    if (is_named(link, "c2c")) return machine_.cpu_of(gpu);
    const std::string_view target = text_of(link, "target");
    const auto place = places_.find(canonical_bus_id(target));
    if (place != places_.end() && machine_.nodes[place->second].kind == NodeKind::kGpu) return place->second;
    if (is_named(link, "xgmi")) return kNoNode;
    const int code = xml_.integer(link, "tclass", 0, 0xffffff, 0);
    if (code == kCpuBridgeCode) return machine_.cpu_of(gpu);
    // A virtual machine shows a switch as "fffffff:ff:ff.0" or "fffffff:ffff:ff".
    return code >> 8 == kNvSwitchClass || target.starts_with("fffffff") ? tally.nvswitch() : kNoNode;
  }

  void read_links(Element element, int gpu, LinkTally& tally) {
    for (const Element child : element.children()) {
      Link link;
      if (is_named(child, "xgmi") || (is_named(child, "nvlink") && element.attribute("gcn"))) {
        link.kind = LinkKind::kXgmi;
      } else if (is_named(child, "c2c")) {
        link.kind = LinkKind::kC2c;
        link.lane_gbps = xml_.integer(child, "bw", 0, static_cast<int>(kMostGbps) * 1000, 0) / 1000.0;
      } else if (!is_named(child, "nvlink")) {
        continue;
      }
      link.lanes = xml_.integer(child, "count", 0, kMostLanes, 1);
      if (link.lanes == 0) continue;
      link.from = gpu;
      link.to = target_of(child, gpu, tally);
      if (link.to == gpu) {
        remark("Some NVLinks lead back to their own GPU, as when a virtual machine hides the peer. They are left out.");
      } else if (link.to == kNoNode) {
        remark("Some links lead to GPUs that are not in the file, as when a job used only some. They are left out.");
      } else {
        tally.add(link);
      }
    }
  }

  const Xml& xml_;
  NcclPorts ports_;
  Machine machine_;
  std::map<int, int> cpus_;            // nodes by NUMA number
  std::map<std::string, int> places_;  // nodes by bus id
  std::vector<std::pair<int, Element>> gpus_;
  std::set<std::string_view> remarked_;
};

}  // namespace

Machine read_nccl_system(const Xml& xml) { return NcclReader(xml).read(); }

}  // namespace sennit::topo
