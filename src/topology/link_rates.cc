#include "topology/link_rates.h"

#include <algorithm>
#include <span>
#include <string_view>

namespace sennit::topo {
namespace {

// The rate holds from this version up to the next step's. The first also stands for an unknown version.
struct RateStep {
  double from;
  double gbps;
};

// A lane, by compute capability.
constexpr RateStep kNvlinkLane[] = {{0, 20}, {60, 18}, {70, 22}, {80, 20}, {86, 12}, {87, 20}, {90, 20.6}, {100, 40.1}};
// A lane, by the generation of AMD's accelerators (CDNA).
constexpr RateStep kXgmiLane[] = {{0, 24}, {2, 36}, {3, 48}};
constexpr double kC2cLane = 45;
// A lane, by GT/s.
constexpr RateStep kPciLane[] = {{0, 0.1875}, {5, 0.375}, {8, 0.75}, {16, 1.5}, {32, 3}, {64, 6}};
// Between sockets: Intel's by the model of family 6.
constexpr RateStep kIntelSockets[] = {{0, 6}, {0x55, 10}, {0x8f, 22}, {0xcf, 40}};
constexpr double kAmdSockets = 16, kPowerSockets = 32, kArmSockets = 6, kZhaoxinSockets = 6, kUnknownSockets = 16;
constexpr double kWithinPackage = 48;
constexpr double kUnknownEthernet = 1.25;

// Payload as a part of the raw rate.
constexpr double kPciPayload = 12 / (16 * 8 * 128.0 / 130 / 8);
constexpr double kUsualNvlinkPayload = 0.8, kBestNvlinkPayload = 0.9;
constexpr double kFirstGenerationGts = 2.5;
constexpr int kFullWidth = 16;

double rate_at(std::span<const RateStep> steps, double version) {
  double gbps = steps[0].gbps;
  for (const RateStep& step : steps) {
    if (version >= step.from) gbps = step.gbps;
  }
  return gbps;
}

// Older files write gfx90a as 910.
int cdna_generation(std::string_view gcn) {
  if (gcn.starts_with("gfx")) gcn.remove_prefix(3);
  if (gcn.starts_with("94") || gcn.starts_with("95")) return 3;
  return gcn.starts_with("90a") || gcn == "910" ? 2 : 1;
}

// The PCIe speed of the GPU's generation.
double native_gts(const Gpu& gpu) {
  if (!gpu.gcn.empty()) return cdna_generation(gpu.gcn) >= 3 ? 32 : 16;
  return gpu.sm >= 90 ? 32 : gpu.sm >= 80 ? 16 : 8;
}

double pci_gbps(double gts, int width) { return rate_at(kPciLane, gts) * (width > 0 ? width : kFullWidth); }

// No rate if the source gives no speed.
LinkRate stated_rate(const PciLink& link) {
  if (link.gts > 0) return {pci_gbps(link.gts, link.width), link.width <= 0};
  return {link.total_gbps * kPciPayload, false};
}

bool claims_first_generation(const PciLink& link) { return link.gts > 0 && link.gts <= kFirstGenerationGts; }

LinkRate gpu_uplink(const Node& node) {
  const LinkRate stated = stated_rate(node.uplink);
  // An idle GPU falls back to the first generation, and one inside a CPU's package only pretends to have a link.
  const bool is_idle = claims_first_generation(node.uplink) && (node.gpu.sm > 0 || !node.gpu.gcn.empty());
  if (stated.gbps > 0 && !is_idle) return stated;
  return {pci_gbps(native_gts(node.gpu), node.uplink.width), true};
}

}  // namespace

std::vector<LinkRate> uplink_rates(const Machine& machine) {
  std::vector<LinkRate> rates(machine.nodes.size());
  std::vector<double> fastest_child(rates.size());
  for (size_t at = rates.size(); at-- > 0;) {
    const Node& node = machine.nodes[at];
    if (node.kind == NodeKind::kCpu || node.kind == NodeKind::kHostBridge || node.kind == NodeKind::kNvSwitch) continue;
    LinkRate& rate = rates[at];
    rate = node.kind == NodeKind::kGpu ? gpu_uplink(node) : stated_rate(node.uplink);
    double needed = fastest_child[at];
    for (const Port& port : node.ports) needed += port_rate(machine, port).gbps;
    // Hypervisors give the bridges and cards that they emulate the first generation's speed.
    const bool is_emulated = claims_first_generation(node.uplink) && needed > 2 * rate.gbps;
    if (rate.gbps <= 0 || (is_emulated && node.kind != NodeKind::kGpu)) {
      rate = {needed > 0 ? needed : pci_gbps(8, kFullWidth), true};
    }
    if (node.parent != kNoNode) fastest_child[node.parent] = std::max(fastest_child[node.parent], rate.gbps);
  }
  return rates;
}

LinkRate link_rate(const Machine& machine, const Link& link) {
  const Gpu& gpu = machine.nodes[machine.nodes[link.from].kind == NodeKind::kGpu ? link.from : link.to].gpu;
  const double raw = link.lane_gbps;
  if (link.kind == LinkKind::kC2c) return {link.lanes * (raw > 0 ? raw : kC2cLane), raw <= 0};
  const bool is_xgmi = link.kind == LinkKind::kXgmi;
  const bool knows_generation = is_xgmi ? !gpu.gcn.empty() : gpu.sm > 0;
  double lane = is_xgmi ? rate_at(kXgmiLane, cdna_generation(gpu.gcn)) : rate_at(kNvlinkLane, gpu.sm);
  if (raw > 0) lane = knows_generation ? std::min(lane, raw * kBestNvlinkPayload) : raw * kUsualNvlinkPayload;
  return {link.lanes * lane, raw <= 0 && !knows_generation};
}

LinkRate port_rate(const Machine& machine, const Port& port) {
  if (port.gbps > 0) return {port.gbps, false};
  if (port.layer == LinkLayer::kEthernet || port.is_virtual) return {kUnknownEthernet, true};
  // RDMA cards are bought to fill a GPU's PCIe link: 100, 200 and 400 Gbit/s for generations 3, 4 and 5.
  const auto gpu = std::find_if(machine.nodes.begin(), machine.nodes.end(),
                                [](const Node& node) { return node.kind == NodeKind::kGpu; });
  return {kAssumedPortGbps * (gpu == machine.nodes.end() ? 1 : native_gts(gpu->gpu) / 8), true};
}

LinkRate cpu_link_rate(const Cpu& from, const Cpu& to) {
  if (from.package >= 0 && from.package == to.package) return {kWithinPackage, true};
  if (from.arch.starts_with("ppc")) return {kPowerSockets, false};
  if (from.arch == "arm64") return {kArmSockets, false};
  if (from.vendor == "AuthenticAMD") return {kAmdSockets, false};
  if (from.vendor == "CentaurHauls" || from.vendor.find("Shanghai") != std::string::npos) {
    return {kZhaoxinSockets, false};
  }
  if (from.vendor != "GenuineIntel" || from.family != 6) return {kUnknownSockets, true};
  return {rate_at(kIntelSockets, from.model), from.model == 0};
}

}  // namespace sennit::topo
