// Joins the rings of unlike islands: all must have as many, and a ring should find the same rail in each.
#include <algorithm>
#include <set>

#include "topology/islands.h"

namespace sennit::topo {
namespace {

int rail_of(const Routes& routes, PortId port) {
  const auto& ports = routes.usable_ports();
  const auto found = std::find(ports.begin(), ports.end(), port);
  return found == ports.end() ? -1 : static_cast<int>(found - ports.begin());
}

// One of the island's own rings for each of the rails: as evenly as can be, and on that rail if it can.
std::vector<Ring> deal_rings(const Routes& routes, const std::vector<Ring>& own, const std::vector<int>& rails) {
  std::vector<Ring> dealt(rails.size());
  std::vector<size_t> uses(own.size());
  const size_t quota = (rails.size() + own.size() - 1) / own.size();
  for (const bool must_align : {true, false}) {
    for (size_t number = 0; number < rails.size(); ++number) {
      if (!dealt[number].order.empty()) continue;
      size_t best = own.size();
      for (size_t at = 0; at < own.size(); ++at) {
        if (uses[at] == quota || (must_align && rail_of(routes, own[at].entry) != rails[number])) continue;
        if (best == own.size() || uses[at] < uses[best]) best = at;
      }
      if (best == own.size()) continue;
      dealt[number] = own[best];
      ++uses[best];
    }
  }
  return dealt;
}

Rate carried_by(const Routes& routes, const IslandShape& shape, const std::vector<Ring>& rings) {
  std::vector<Flow> flows;
  for (const Ring& ring : rings) {
    for (const Flow& flow : ring_flows(shape.gpus, ring)) flows.push_back(flow);
  }
  Rate rate = routes.sustain(flows);
  rate.gbps *= static_cast<double>(rings.size());
  if (shape.has_assumed_port) rate.bottleneck += kAssumedPortNote;
  return rate;
}

}  // namespace

Rate lay_rings(Islands& islands, std::span<const Routes> routes, int most_rings) {
  auto& shapes = islands.shapes;
  const Span span = islands.all.size() > 1 ? Span::kManyMachines : Span::kOneMachine;
  std::vector<std::vector<Ring>> own;
  for (size_t at = 0; at < shapes.size(); ++at) {
    own.push_back(equal_rings(routes[at], shapes[at].gpus, span, most_rings).rings);
  }

  // Each count of rings that some shape wants is tried on all, with that shape's rails.
  Rate best;
  std::set<size_t> tried;
  for (size_t leader = 0; leader < shapes.size(); ++leader) {
    if (!tried.insert(own[leader].size()).second) continue;
    std::vector<int> rails;
    for (const Ring& ring : own[leader]) rails.push_back(rail_of(routes[leader], ring.entry));
    Rate rate;
    std::vector<std::vector<Ring>> dealt;
    for (size_t at = 0; at < shapes.size(); ++at) {
      dealt.push_back(deal_rings(routes[at], own[at], rails));
      limit_to(rate, carried_by(routes[at], shapes[at], dealt.back()));
    }
    const bool is_fewer = rails.size() < shapes[0].rings.size();
    if (leader > 0 && rate.gbps < best.gbps * (is_fewer ? 0.999 : 1.001)) continue;
    best = rate;
    for (size_t at = 0; at < shapes.size(); ++at) shapes[at].rings = std::move(dealt[at]);
  }

  for (size_t at = 0; at < shapes.size(); ++at) {
    IslandShape& shape = shapes[at];
    for (const Ring& ring : shape.rings) shape.ring_rails.push_back(rail_of(routes[at], ring.entry));
    for (const int gpu : shape.gpus) shape.place_rails.push_back(rail_of(routes[at], routes[at].nearest_port(gpu)));
  }
  return best;
}

}  // namespace sennit::topo
