// What the wires of a machine carry, and their names.
#include <algorithm>
#include <bit>

#include "base/text.h"
#include "topology/routes.h"

namespace sennit::topo {
namespace {

std::string pci_figures(const PciLink& link, const LinkRate& rate) {
  if (rate.is_assumed) return fmt::format("{:.3g} GB/s assumed", rate.gbps);
  if (link.gts <= 0) return fmt::format("{:.3g} GB/s", rate.gbps);
  const auto doublings = std::bit_width(static_cast<unsigned>(std::min(link.gts, 1e6) / 8));
  return fmt::format("generation {}, x{}", link.gts < 5 ? 1 : 2 + doublings, link.width);
}

// The wire that fills first. A port wins a tie, since the link above it may be assumed to match it.
Rate tightest(const Routes& routes, const std::map<Wire, double>& costs) {
  const Wire* worst = nullptr;
  double least = 0;
  for (const auto& [wire, cost] : costs) {
    const double gbps = routes.rate(wire).gbps * kPlainCost / cost;
    if (worst && (wire.is_port() && !worst->is_port() ? gbps > least : gbps >= least)) continue;
    worst = &wire;
    least = gbps;
  }
  return worst ? Rate{least, routes.describe(*worst)} : Rate{};
}

}  // namespace

LinkRate Routes::rate(const Wire& wire) const {
  switch (wire.kind) {
    case Wire::kUp:
    case Wire::kDown:
      return uplinks_[wire.a];
    case Wire::kLink:
      return link_rate(machine_, machine_.links[wire.a]);
    case Wire::kCpus:
      return cpu_link_rate(machine_.nodes[wire.a].cpu, machine_.nodes[wire.b].cpu);
    case Wire::kSend:
    case Wire::kReceive:
      break;
  }
  return port_rate(machine_, machine_.nodes[wire.a].ports[wire.b]);
}

std::string Routes::describe(const Wire& wire) const {
  const LinkRate carried = rate(wire);
  const char* assumed = carried.is_assumed ? " assumed" : "";
  switch (wire.kind) {
    case Wire::kUp:
    case Wire::kDown:
      return fmt::format("the PCIe link of {} ({})", machine_.label(wire.a),
                         pci_figures(machine_.nodes[wire.a].uplink, carried));
    case Wire::kLink: {
      static constexpr const char* kNames[] = {"NVLink", "xGMI link", "C2C link"};
      const Link& link = machine_.links[wire.a];
      return fmt::format("the {} between {} and {} ({} x {:.3g} GB/s{})", kNames[static_cast<int>(link.kind)],
                         machine_.label(link.from), machine_.label(link.to), link.lanes, carried.gbps / link.lanes,
                         assumed);
    }
    case Wire::kCpus:
      return fmt::format("the link between {} and {} ({:.3g} GB/s{})", machine_.label(wire.a), machine_.label(wire.b),
                         carried.gbps, assumed);
    case Wire::kSend:
    case Wire::kReceive:
      break;
  }
  const std::string& name = machine_.nodes[wire.a].ports[wire.b].name;
  return fmt::format("the port of {} ({:g} Gbit/s{})", name.empty() ? machine_.label(wire.a) : name, carried.gbps * 8,
                     assumed);
}

Rate Routes::bottleneck(const Path& path) const {
  std::map<Wire, double> costs;
  for (const Crossing& crossing : path.crossings) costs[crossing.wire] += crossing.cost;
  return tightest(*this, costs);
}

Rate Routes::sustain(std::span<const Flow> flows) const {
  std::map<Wire, double> costs;
  for (const Flow& flow : flows) {
    if (flow.weight <= 0) continue;
    for (const Crossing& crossing : path(flow.from, flow.to, flow.port).crossings) {
      costs[crossing.wire] += flow.weight * crossing.cost;
    }
  }
  return tightest(*this, costs);
}

}  // namespace sennit::topo
