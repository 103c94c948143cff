// Joins the rings of unlike islands: all must have as many, and a ring should find the same rail in each.
#include <algorithm>
#include <set>

#include "topology/islands.h"

namespace sennit::topo {
namespace {

// With more shapes than this, the rest follow the first ones' rails with the rings that they have.
constexpr size_t kMostLeaders = 8;

// One shape's rings, one for each of the leader's.
struct Hand {
  std::vector<Ring> rings;
  Rate rate;
  int strays = 0;  // that are not on the leader's rail
  int staged = 0;  // that enter through host memory
};

// As evenly as can be, and on the given rail where one is.
std::vector<Ring> deal_rings(const Routes& routes, const std::vector<Ring>& own, const std::vector<int>& rails) {
  std::vector<Ring> dealt(rails.size());
  std::vector<size_t> uses(own.size());
  const size_t quota = (rails.size() + own.size() - 1) / own.size();
  for (const bool must_align : {true, false}) {
    for (size_t number = 0; number < rails.size(); ++number) {
      if (!dealt[number].order.empty()) continue;
      size_t best = own.size();
      for (size_t at = 0; at < own.size(); ++at) {
        if (uses[at] == quota || (must_align && routes.rail(own[at].entry) != rails[number])) continue;
        if (best == own.size() || uses[at] < uses[best]) best = at;
      }
      if (best == own.size()) continue;
      dealt[number] = own[best];
      ++uses[best];
    }
  }
  return dealt;
}

Hand deal_hand(const Routes& routes, const IslandShape& shape, const std::vector<Ring>& own,
               const std::vector<int>& rails) {
  Hand hand{deal_rings(routes, own, rails), {}};
  std::vector<Flow> flows;
  for (size_t number = 0; number < rails.size(); ++number) {
    const Ring& ring = hand.rings[number];
    for (const Flow& flow : ring_flows(shape.gpus, ring)) flows.push_back(flow);
    hand.strays += routes.rail(ring.entry) != rails[number];
    hand.staged += !routes.gpu_direct(shape.gpus[ring.order[0]], ring.entry).pays;
  }
  hand.rate = routes.sustain(flows);
  hand.rate.gbps *= static_cast<double>(rails.size());
  if (shape.has_assumed_port) hand.rate.bottleneck += kAssumedPortNote;
  return hand;
}

// Searches again as if the other ports were down, and takes the result if it strays less at no cost.
void keep_to_rails(const Routes& routes, const IslandShape& shape, const std::vector<int>& rails, double gbps,
                   Hand& hand) {
  Machine machine = shape.machine;
  bool has_any = false;
  for (Node& node : machine.nodes) {
    for (Port& port : node.ports) port.is_down = true;
  }
  for (const PortId port : routes.usable_ports()) {
    if (std::count(rails.begin(), rails.end(), routes.rail(port)) == 0) continue;
    machine.nodes[port.node].ports[port.port].is_down = false;
    has_any = true;
  }
  if (!has_any) return;
  const Rings own = equal_rings(Routes(machine), shape.gpus, Span::kManyMachines, static_cast<int>(rails.size()));
  Hand other = deal_hand(routes, shape, own.rings, rails);
  if (other.strays < hand.strays && other.staged <= hand.staged && other.rate.gbps >= gbps) hand = std::move(other);
}

}  // namespace

Rate lay_rings(Islands& islands, std::span<const Routes> routes, int most_rings) {
  auto& shapes = islands.shapes;
  const Span span = islands.all.size() > 1 ? Span::kManyMachines : Span::kOneMachine;
  std::vector<Rings> own;
  std::vector<size_t> leaders;
  for (size_t at = 0; at < shapes.size(); ++at) {
    own.push_back(equal_rings(routes[at], shapes[at].gpus, span, most_rings));
    leaders.push_back(at);
  }
  // The slowest shapes set the pace, so their counts of rings and their rails are tried on all.
  std::stable_sort(leaders.begin(), leaders.end(),
                   [&](auto a, auto b) { return own[a].total.gbps < own[b].total.gbps; });
  Rate best;
  std::pair<int, size_t> least_flaws;  // strays, then rings
  std::set<std::vector<int>> tried;
  for (const size_t leader : leaders) {
    std::vector<int> rails;
    for (const Ring& ring : own[leader].rings) rails.push_back(routes[leader].rail(ring.entry));
    if (tried.size() == kMostLeaders || !tried.insert(rails).second) continue;
    Rate rate;
    std::vector<Hand> hands;
    for (size_t at = 0; at < shapes.size(); ++at) {
      limit_to(rate, hands.emplace_back(deal_hand(routes[at], shapes[at], own[at].rings, rails)).rate);
    }
    if (rate.gbps < best.gbps * 0.999) continue;
    std::pair flaws(0, rails.size());
    for (size_t at = 0; at < shapes.size(); ++at) {
      if (hands[at].strays > 0 && shapes.size() <= kMostLeaders) {
        keep_to_rails(routes[at], shapes[at], rails, rate.gbps, hands[at]);
      }
      flaws.first += hands[at].strays;
    }
    if (tried.size() > 1 && rate.gbps < best.gbps * 1.001 && flaws >= least_flaws) continue;
    best = {};
    least_flaws = flaws;
    for (size_t at = 0; at < shapes.size(); ++at) {
      limit_to(best, hands[at].rate);
      shapes[at].rings = std::move(hands[at].rings);
    }
  }

  for (size_t at = 0; at < shapes.size(); ++at) {
    IslandShape& shape = shapes[at];
    for (const Ring& ring : shape.rings) shape.ring_rails.push_back(routes[at].rail(ring.entry));
    for (const int gpu : shape.gpus) shape.place_rails.push_back(routes[at].rail(routes[at].nearest_port(gpu)));
  }
  return best;
}

}  // namespace sennit::topo
