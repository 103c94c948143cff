// A link is held against what its device could do, and against its like elsewhere in the machine. A whole machine of
// an older generation is not at fault, nor are virtual switches that all claim the same absurd link.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "report/words.h"
#include "topo/describe.h"
#include "topo/survey.h"

namespace sennit::command::view {
namespace {

constexpr const char* kWiden =
    "Reseat the card or its riser, or move it to a slot with more lanes; `lspci -vv` shows LnkCap and LnkSta.";
constexpr const char* kQuicken =
    "Look again under load, since an idle GPU lowers its speed; if it stays, reseat the card and check the slot's "
    "generation in the BIOS.";

int depth_of(const topo::Machine& machine, int node) {
  int depth = 0;
  for (; machine.nodes[node].parent != topo::kNoNode; node = machine.nodes[node].parent) ++depth;
  return depth;
}

// Each of the GPUs, and the switches above them, once. A GPU with a link of its own to the CPU hardly uses PCIe.
std::vector<int> gpus_and_their_switches(const topo::Machine& machine, const std::vector<int>& gpus) {
  std::vector<int> nodes;
  for (const int gpu : gpus) {
    if (std::any_of(machine.links.begin(), machine.links.end(), [&](const topo::Link& link) {
          return link.from == gpu && machine.nodes[link.to].kind == NodeKind::kCpu;
        })) {
      continue;
    }
    nodes.push_back(gpu);
    for (int node = machine.nodes[gpu].parent; machine.nodes[node].kind == NodeKind::kPciSwitch;
         node = machine.nodes[node].parent) {
      if (std::count(nodes.begin(), nodes.end(), node) == 0) nodes.push_back(node);
    }
  }
  return nodes;
}

// The best of each figure, among the candidates that are of the same make and, if switches, in the same position.
topo::PciLink best_of_like(const topo::Machine& machine, int node, const std::vector<int>& candidates) {
  const topo::Node& self = machine.nodes[node];
  topo::PciLink best;
  for (const int candidate : candidates) {
    const topo::Node& other = machine.nodes[candidate];
    if (other.kind != self.kind || other.vendor_id != self.vendor_id || other.device_id != self.device_id) continue;
    if (self.kind == NodeKind::kGpu ? gpu_model(other) != gpu_model(self)
                                    : depth_of(machine, candidate) != depth_of(machine, node)) {
      continue;
    }
    best.gts = std::max(best.gts, other.uplink.gts);
    best.width = std::max(best.width, other.uplink.width);
    best.total_gbps = std::max(best.total_gbps, other.uplink.total_gbps);
  }
  return best;
}

std::optional<Warning> check_width(const topo::Node& self, int node, int usual_width) {
  const topo::PciLink& link = self.uplink;
  std::string contrast;
  if (link.width == 0) return {};
  if (link.width < link.most_width) {
    contrast = fmt::format("though the device has {} lanes", link.most_width);
  } else if (link.width < usual_width) {
    contrast = fmt::format("where like devices have x{}", usual_width);
  } else if (self.kind == NodeKind::kGpu && link.most_width == 0 && link.width < 8) {
    contrast = "where most GPUs have x16";
  } else {
    return {};
  }
  return Warning{"narrow_pcie", fmt::format("the PCIe link is x{}, {}", link.width, contrast), kWiden, {node}, {}};
}

std::optional<Warning> check_speed(const topo::Node& self, int node, const topo::PciLink& usual) {
  const topo::PciLink& link = self.uplink;
  const auto speed = [](const topo::PciLink& of) { return pci_phrase({of.gts, 0, 0, of.total_gbps}); };
  std::string contrast;
  if (link.gts > 0 ? link.gts < usual.gts : link.total_gbps > 0 && link.total_gbps < 0.9 * usual.total_gbps) {
    contrast = "where like devices run at " + speed(usual);
  } else if (link.gts > 0 && link.gts < 8 && self.gpu.sm >= 50) {
    contrast = "though the GPU can do Gen3 at least";
  } else {
    return {};
  }
  return Warning{"slow_pcie", fmt::format("the PCIe link runs at {}, {}", speed(link), contrast), kQuicken, {node}, {}};
}

// Not the sum of its ports: a second one is often a spare.
std::optional<Warning> check_slot(const topo::Node& nic, int node) {
  double fastest = 0;
  for (const topo::Port& port : nic.ports) {
    if (!port.is_down && !port.is_virtual) fastest = std::max(fastest, port.gbps);
  }
  const double slot = raw_gbps(nic.uplink);
  if (slot == 0 || fastest < 1.05 * slot) return {};
  return Warning{"nic_outruns_slot",
                 fmt::format("a port of {} Gb/s is behind a PCIe link ({}) of {} Gb/s", three_digits(8 * fastest),
                             pci_phrase(nic.uplink), three_digits(8 * slot)),
                 "If the card has two PCIe links, use both of its interfaces; if not, move it to a faster slot.",
                 {node},
                 {}};
}

}  // namespace

std::vector<Warning> check_pcie(const Survey& survey) {
  const topo::Machine& machine = survey.machine;
  std::vector<Warning> found;
  const auto keep = [&](const std::optional<Warning>& warning) {
    if (warning) found.push_back(*warning);
    return warning.has_value();
  };
  const std::vector<int> all = gpus_and_their_switches(machine, machine.all_of(NodeKind::kGpu));
  for (const int node : gpus_and_their_switches(machine, survey.gpus)) {
    const topo::PciLink usual = best_of_like(machine, node, all);
    keep(check_width(machine.nodes[node], node, usual.width));
    keep(check_speed(machine.nodes[node], node, usual));
  }
  // NICs of one make come in several widths, so they are not compared.
  std::set<int> nics;
  for (const topo::PortId port : survey.routes.usable_ports()) nics.insert(port.node);
  for (const int nic : nics) {
    if (!keep(check_width(machine.nodes[nic], nic, 0))) keep(check_slot(machine.nodes[nic], nic));
  }
  return found;
}

}  // namespace sennit::command::view
