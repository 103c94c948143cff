// The gate that every machine passes, so that later code need not doubt what machine.h promises.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/files.h"
#include "topology/files/pci_ids.h"
#include "topology/files/source.h"

namespace sennit::topo {
namespace {

constexpr size_t kMostNameBytes = 128;
constexpr size_t kMostRemarks = 100;
constexpr size_t kMostRemarkBytes = 1000;

bool is_in_pcie_tree(const Node& node) { return node.kind != NodeKind::kCpu && node.kind != NodeKind::kNvSwitch; }

// Checks the fields of one node or link.
struct Inspector {
  void require(bool holds, std::string_view fault) const {
    if (!holds) refuse(source, fmt::format("{} {} {}", thing, number, fault), "Correct it, or export the file again");
  }
  void count(const char* field, int value, int least, int most) const {
    if (value < least || value > most)
      require(false, fmt::format("has {} {}, not {} to {}", field, value, least, most));
  }
  void rate(const char* field, double value) const {
    const bool is_sane = value == 0 || (value >= kLeastGbps && value <= kMostGbps);
    if (!is_sane) require(false, fmt::format("has {} {}, which no link has", field, value));
  }

  const std::string& source;
  const char* thing;
  int number;
};

void check_node(Node& node, const Inspector& check) {
  for (std::string* text :
       {&node.model, &node.cpu.arch, &node.cpu.vendor, &node.gpu.gcn, &node.gpu.uuid, &node.gpu.domain}) {
    *text = printable(*text, kMostNameBytes);
  }
  if (!node.bus_id.empty()) {
    node.bus_id = canonical_bus_id(node.bus_id);
    check.require(!node.bus_id.empty(), "has a bus id that is not like 0000:3b:00.0");
  }
  check.rate("gts", node.uplink.gts);
  check.rate("total_gbps", node.uplink.total_gbps);
  check.count("width", node.uplink.width, 0, 32);
  check.count("most_width", node.uplink.most_width, 0, 32);
  check.count("numa", node.cpu.numa, -1, 0xffff);
  check.count("package", node.cpu.package, -1, 0x7fffffff);
  check.count("family", node.cpu.family, 0, 0xffff);
  check.count("model", node.cpu.model, 0, 0xffff);
  bool are_lists = is_cpu_list(node.cpu.cpus);
  for (const Cache& cache : node.cpu.caches) {
    are_lists = are_lists && is_cpu_list(cache.cpus);
    check.require(cache.bytes >> 40 == 0, "has a cache of a terabyte or more");
  }
  if (!are_lists) check.require(false, fmt::format("has CPUs that are not a list like 0-7,64-71, below {}", kMostCpus));
  check.count("index", node.gpu.index, -1, kMostGpuIndex);
  check.count("sm", node.gpu.sm, 0, 9999);
  check.count("dead_nvlinks", node.gpu.dead_nvlinks, 0, kMostLanes);
  check.require(node.ports.empty() || node.kind == NodeKind::kNic, "has ports but is not a NIC");
  if (node.kind == NodeKind::kNic && node.ports.empty()) node.ports.emplace_back();
  for (Port& port : node.ports) {
    port.name = printable(port.name, kMostNameBytes);
    check.count("port number", port.number, 0, 0xffff);
    check.rate("gbps", port.gbps);
  }
}

void check_tree(Machine& machine, const std::string& source) {
  if (machine.nodes.size() > kMostNodes) refuse_excess(source, kMostNodes, "devices");
  std::set<std::string> bus_ids;
  std::vector<int> depths;
  size_t ports = 0;
  for (Node& node : machine.nodes) {
    const Inspector check{source, "node", static_cast<int>(depths.size())};
    check_node(node, check);
    check.require(node.bus_id.empty() || bus_ids.insert(node.bus_id).second, "repeats the bus id " + node.bus_id);
    if (node.parent != kNoNode) {
      check.require(is_in_pcie_tree(node), "is a CPU or the NVSwitch, and so cannot have a parent");
      check.require(node.parent >= 0 && node.parent < check.number, "has a parent that is not an earlier node");
      const NodeKind above = machine.nodes[node.parent].kind;
      check.require(above == NodeKind::kCpu || above == NodeKind::kHostBridge || above == NodeKind::kPciSwitch,
                    "has a parent that is not a CPU, a host bridge or a PCIe switch");
    }
    depths.push_back(node.parent != kNoNode ? depths[node.parent] + 1 : is_in_pcie_tree(node) ? 1 : 0);
    if (depths.back() > kMostNesting) refuse_excess(source, kMostNesting, "levels of nesting");
    ports += node.ports.size();
  }
  if (ports > kMostNodes) refuse_excess(source, kMostNodes, "network ports");
  if (machine.all_of(NodeKind::kGpu).size() > kMostGpus) refuse_excess(source, kMostGpus, "GPUs");
  const std::vector<int> switches = machine.all_of(NodeKind::kNvSwitch);
  if (switches.size() > 1)
    Inspector{source, "node", switches[1]}.require(false, "is a second NVSwitch: one stands for all");
}

void check_links(Machine& machine, const std::string& source) {
  const int last = static_cast<int>(machine.nodes.size()) - 1;
  std::set<std::pair<int, int>> pairs;
  for (Link& link : machine.links) {
    const Inspector check{source, "link", static_cast<int>(pairs.size())};
    check.count("from", link.from, 0, last);
    check.count("to", link.to, 0, last);
    check.count("lanes", link.lanes, 1, kMostLanes);
    check.rate("lane_gbps", link.lane_gbps);
    if (machine.nodes[link.from].kind != NodeKind::kGpu) std::swap(link.from, link.to);
    const Node& peer = machine.nodes[link.to];
    check.require(machine.nodes[link.from].kind == NodeKind::kGpu && link.from != link.to &&
                      (peer.kind == NodeKind::kGpu || !is_in_pcie_tree(peer)),
                  "does not lead from a GPU to another GPU, the NVSwitch or a CPU");
    check.require(pairs.insert(std::minmax(link.from, link.to)).second, "joins a pair that an earlier link joins");
  }
}

// Devices that have no place go under the first CPU, which is made or moved to the front for that.
void root_the_tree(Machine& machine) {
  auto& nodes = machine.nodes;
  const auto is_loose = [](const Node& node) { return is_in_pcie_tree(node) && node.parent == kNoNode; };
  if (machine.all_of(NodeKind::kCpu).empty()) nodes.emplace_back().kind = NodeKind::kCpu;
  if (std::none_of(nodes.begin(), nodes.end(), is_loose)) return;
  const int cpu = machine.all_of(NodeKind::kCpu)[0];
  const auto renumber = [&](int& node) { node = node == cpu ? 0 : node >= 0 && node < cpu ? node + 1 : node; };
  std::rotate(nodes.begin(), nodes.begin() + cpu, nodes.begin() + cpu + 1);
  for (Node& node : nodes) {
    renumber(node.parent);
    if (is_loose(node)) node.parent = 0;
  }
  for (Link& link : machine.links) {
    renumber(link.from);
    renumber(link.to);
  }
}

// Those without an index get the free ones in the order of their bus ids, which is nvidia-smi's.
void number_gpus(Machine& machine) {
  std::multimap<std::pair<size_t, std::string>, Gpu*> by_bus;
  std::set<int> taken;
  bool repeats = false;
  for (Node& node : machine.nodes) {
    if (node.kind != NodeKind::kGpu) continue;
    identify_gpu(node);
    by_bus.insert({{node.bus_id.size(), node.bus_id}, &node.gpu});
    if (node.gpu.index >= 0 && !taken.insert(node.gpu.index).second) repeats = true;
  }
  if (repeats) {
    taken.clear();
    machine.remarks.emplace_back("Several GPUs have the same number, so all are numbered by their bus ids.");
  }
  int next = 0;
  for (const auto& [bus_id, gpu] : by_bus) {
    while (taken.contains(next)) ++next;
    if (gpu->index < 0 || repeats) gpu->index = next++;
  }
}

// QEMU's switches claim the slowest link that exists, and carry whatever the real hardware does.
void doubt_emulated_switches(Machine& machine) {
  bool has_any = false;
  for (Node& node : machine.nodes) {
    const bool is_emulated = (node.vendor_id == 0x104c && node.device_id == 0x8232) || node.vendor_id == 0x1b36;
    const bool is_slowest = (node.uplink.gts == 2.5 && node.uplink.width == 1) || node.uplink.total_gbps == 0.25;
    if (node.kind != NodeKind::kPciSwitch || !is_emulated || !is_slowest) continue;
    node.uplink = {};
    has_any = true;
  }
  if (has_any) machine.remarks.emplace_back("Emulated PCIe switches claim 2.5 GT/s x1. Their speed counts as unknown.");
}

}  // namespace

void finish(Machine& machine, const std::string& source) {
  check_tree(machine, source);
  check_links(machine, source);
  root_the_tree(machine);
  if (machine.nodes.size() > kMostNodes) refuse_excess(source, kMostNodes, "devices");
  number_gpus(machine);
  doubt_emulated_switches(machine);
  machine.name = printable(machine.name, kMostNameBytes);
  if (machine.remarks.size() > kMostRemarks) machine.remarks.resize(kMostRemarks);
  for (std::string& remark : machine.remarks) remark = printable(remark, kMostRemarkBytes);
}

}  // namespace sennit::topo
