// Puts NVML's GPUs into the machine, and works out where their links lead.
#include <algorithm>
#include <map>

#include "topology/detect/nvml_source.h"
#include "topology/detect/sources.h"

namespace sennit::topo {
namespace {

int place_gpu(Machine& machine, const Sysfs& sysfs, const Node& told) {
  const int place = place_pci_function(machine, sysfs, told.bus_id, NodeKind::kGpu);
  Node& node = machine.nodes[place];
  node.gpu = told.gpu;
  node.vendor_id = told.vendor_id;
  node.device_id = told.device_id;
  if (!told.model.empty()) node.model = told.model;
  if (node.model.find("GeForce") != std::string::npos) node.gpu.gdr = Answer::kNo;
  // A virtual machine's sysfs shows an invented link, and NVML the real one. But NVML's greatest width is the slot's.
  if (told.uplink.gts > 0 && told.uplink.width > 0) {
    const int most_width = std::max(node.uplink.most_width, told.uplink.most_width);
    node.uplink = told.uplink;
    node.uplink.most_width = most_width;
  }
  return place;
}

// Old drivers do not say. As in NCCL, an end that shows nowhere is taken for a switch.
nvml::RemoteKind kind_of_end(const Machine& machine, const Sysfs& sysfs, const NvlinkEnd& end) {
  if (end.kind != nvml::kRemoteUnknown) return end.kind;
  const int node = machine.find_bus_id(end.bus_id);
  if (node != kNoNode && machine.nodes[node].kind == NodeKind::kGpu) return nvml::kRemoteGpu;
  const std::string pci_class = sysfs.text(pci_folder(end.bus_id) + "/class");
  if (pci_class.starts_with("0x03")) return nvml::kRemoteGpu;
  return pci_class == "0x068001" ? nvml::kRemoteCpu : nvml::kRemoteSwitch;
}

int the_nvswitch(Machine& machine) {
  if (const std::vector<int> found = machine.all_of(NodeKind::kNvSwitch); !found.empty()) return found[0];
  Node node;
  node.kind = NodeKind::kNvSwitch;
  return machine.add(node);
}

// The lanes from one GPU to each node.
using LanesByEnd = std::map<int, int>;

LanesByEnd follow_nvlinks(Machine& machine, const Sysfs& sysfs, const NvmlGpu& gpu, int place) {
  const bool has_direct_link = std::any_of(gpu.nvlinks.begin(), gpu.nvlinks.end(), [&](const NvlinkEnd& end) {
    return kind_of_end(machine, sysfs, end) == nvml::kRemoteGpu;
  });
  LanesByEnd lanes;
  for (const NvlinkEnd& end : gpu.nvlinks) {
    const nvml::RemoteKind kind = kind_of_end(machine, sysfs, end);
    const int peer = machine.find_bus_id(end.bus_id);
    if (kind == nvml::kRemoteGpu && peer != kNoNode && machine.nodes[peer].kind == NodeKind::kGpu) ++lanes[peer];
    if (kind == nvml::kRemoteCpu) ++lanes[machine.cpu_of(place)];
    // Beside direct links, an unknown end is a GPU outside the container.
    if (kind == nvml::kRemoteSwitch && (end.kind == kind || !has_direct_link)) ++lanes[the_nvswitch(machine)];
  }
  lanes.erase(place);
  return lanes;
}

// NVML shows a broken link like one that the model or the board never had, so the measure is the best GPU of the same
// model. A card with no link at all merely lacks a bridge, unless its like are on a switch.
int count_dead_nvlinks(const NvmlReport& report, const NvmlGpu& gpu, bool has_switch) {
  size_t most = 0;
  for (const NvmlGpu& other : report.gpus) {
    if (other.node.model == gpu.node.model) most = std::max(most, other.nvlinks.size());
  }
  return gpu.nvlinks.empty() && !has_switch ? 0
                                            : std::min(gpu.idle_nvlinks, static_cast<int>(most - gpu.nvlinks.size()));
}

}  // namespace

void add_nvml_report(Machine& machine, const Sysfs& sysfs, const NvmlReport& report) {
  std::vector<int> places;
  places.reserve(report.gpus.size());
  for (const NvmlGpu& gpu : report.gpus) places.push_back(place_gpu(machine, sysfs, gpu.node));
  std::erase_if(machine.links, [](const Link& link) { return link.kind != LinkKind::kXgmi; });

  std::vector<LanesByEnd> lanes;
  for (size_t gpu = 0; gpu < places.size(); ++gpu) {
    lanes.push_back(follow_nvlinks(machine, sysfs, report.gpus[gpu], places[gpu]));
  }
  const std::vector<int> switches = machine.all_of(NodeKind::kNvSwitch);
  const auto is_switched = [&](const LanesByEnd& ends) { return !switches.empty() && ends.contains(switches[0]); };
  const bool has_switch = std::any_of(lanes.begin(), lanes.end(), is_switched);

  for (size_t gpu = 0; gpu < places.size(); ++gpu) {
    const NvmlGpu& told = report.gpus[gpu];
    const int place = places[gpu];
    for (const auto& [end, count] : lanes[gpu]) {
      // Two GPUs' link is listed by the first, and counts only if both have it.
      const size_t peer = std::find(places.begin(), places.end(), end) - places.begin();
      if (peer == places.size()) {
        machine.links.push_back({LinkKind::kNvlink, place, end, count, 0});
      } else if (peer > gpu && lanes[peer].contains(place)) {
        machine.links.push_back({LinkKind::kNvlink, place, end, std::min(count, lanes[peer].at(place)), 0});
      }
    }
    if (told.c2c.lanes > 0) {
      machine.links.push_back({LinkKind::kC2c, place, machine.cpu_of(place), told.c2c.lanes, told.c2c.lane_gbps});
    }
    Gpu& facts = machine.nodes[place].gpu;
    facts.dead_nvlinks = count_dead_nvlinks(report, told, has_switch);
    // Only peers without an NVLink tell anything about PCIe. One that works outweighs those that do not.
    for (size_t peer = 0; peer < places.size(); ++peer) {
      const bool is_linked = lanes[gpu].contains(places[peer]) || (is_switched(lanes[gpu]) && is_switched(lanes[peer]));
      if (!is_linked && !report.gpus[peer].node.gpu.is_mig) facts.p2p = std::max(facts.p2p, told.p2p[peer]);
    }
    if (facts.is_mig) facts.p2p = Answer::kNo;
  }
}

}  // namespace sennit::topo
