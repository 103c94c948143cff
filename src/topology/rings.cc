// From ranks to the search's stops and back. search/ has the method.
#include "topology/rings.h"

#include <algorithm>
#include <map>
#include <optional>

#include "topology/search/equal_tours.h"

namespace sennit::topo {
namespace {

// Hops looked at. The first set of rings gets nearly all, and each set that fills what is left a little.
constexpr int64_t kSearchWork = 1'500'000, kLeftoverWork = 100'000;
constexpr int kLeftoverRounds = 4;
// The search starts from the best of as many equal rings as an executor runs, so that it never finds less.
constexpr int kMostRunRings = 12, kMostSearchedRings = 24;
// Rings that would add less than one part in so many are not worth having.
constexpr int kTrickle = 50;

class RingSearch {
 public:
  RingSearch(const Routes& routes, std::span<const int> gpus, Span span) : routes_(routes), span_(span) {
    std::vector<int> stops;
    if (span == Span::kManyMachines) stops.push_back(kNoNode);
    for (int place = 0; place < std::ssize(gpus); ++place) {
      if (places_[gpus[place]].empty()) stops.push_back(gpus[place]);
      places_[gpus[place]].push_back(place);
    }
    if (stops.size() == 1) return;
    // Without the restriction every stop has a hop to every other, so the second try cannot fail.
    for (const bool is_nvlink_only : {true, false}) {
      packer_.emplace(hops_.emplace(routes, stops, is_nvlink_only));
      first_ = packer_->pack(hops_->room, 0, 1, hops_->stop_count(), kSearchWork / 4);
      if (!first_.empty()) break;
    }
    cuts_ = find_cuts(*hops_);
  }

  Rings equal(int most) {
    if (!hops_) return alone();
    Rings rings;
    add(best_equal(most), rings);
    return finished(std::move(rings));
  }

  Rings unequal() {
    if (!hops_) return alone();
    Rings rings;
    std::vector<Speed> room = hops_->room;
    EqualTours found =
        improve_tours(*hops_, cuts_, room, *packer_, best_equal(kMostRunRings), kMostSearchedRings, kSearchWork / 3);
    const Speed least_gain = found.total() / kTrickle;
    for (int round = 0; found.total() > least_gain; ++round) {
      add(found, rings);
      for (const Tour& tour : found.tours) {
        for (const int hop : tour) {
          for (const WireUse use : hops_->uses_of(hop)) room[use.wire] -= use.cost * found.rate;
        }
      }
      if (round == kLeftoverRounds || cut_bound(cuts_, room) <= least_gain) break;
      found = improve_tours(*hops_, cuts_, room, *packer_, {}, 2, kLeftoverWork);
    }
    merge_repeats(rings.rings);
    return finished(std::move(rings));
  }

 private:
  Rings alone() const { return {{Ring{places_.begin()->second, 0, {}, {}}}, {}, 0, span_}; }

  EqualTours best_equal(int most) {
    return improve_tours(*hops_, cuts_, hops_->room, *packer_, at_full_rate(*hops_, hops_->room, first_),
                         std::max({most, 1, static_cast<int>(hops_->ports.size())}), kSearchWork);
  }

  void add(const EqualTours& found, Rings& rings) {
    if (rings.rings.empty()) {
      constexpr int kDirections = 2;
      rings.total.bottleneck = routes_.describe(hops_->wires[found.full_wire]);
      if (found.full_wires > kDirections) rings.total.bottleneck += ", among others that are as full";
    }
    total_ += found.total();
    for (const Tour& tour : found.tours) {
      Ring& ring = rings.rings.emplace_back();
      ring.gbps = static_cast<double>(found.rate) / kSpeedPerGbps;
      for (const int at : tour) {
        const Hop& hop = hops_->all[at];
        if (hop.rail >= 0) ring.entry = ring.exit = hops_->ports[hop.rail];
        if (hop.relay >= 0) ring.relay = places_[hops_->stops[hop.relay]][0];
        const int gpu = hops_->stops[hop.from];
        if (gpu != kNoNode) ring.order.insert(ring.order.end(), places_[gpu].begin(), places_[gpu].end());
      }
    }
  }

  static void merge_repeats(std::vector<Ring>& rings) {
    std::vector<Ring> merged;
    for (Ring& ring : rings) {
      const auto twin = std::find_if(merged.begin(), merged.end(), [&](const Ring& other) {
        return other.order == ring.order && other.entry == ring.entry && other.relay == ring.relay;
      });
      if (twin == merged.end()) {
        merged.push_back(std::move(ring));
      } else {
        twin->gbps += ring.gbps;
      }
    }
    rings = std::move(merged);
  }

  Rings finished(Rings rings) const {
    std::stable_sort(rings.rings.begin(), rings.rings.end(), [](const Ring& a, const Ring& b) {
      return std::tie(b.gbps, a.entry.node, a.entry.port, a.order) <
             std::tie(a.gbps, b.entry.node, b.entry.port, b.order);
    });
    rings.total.gbps = static_cast<double>(total_) / kSpeedPerGbps;
    rings.cut_bound_gbps = static_cast<double>(cut_bound(cuts_, hops_->room)) / kSpeedPerGbps;
    rings.span = span_;
    return rings;
  }

  const Routes& routes_;
  Span span_;
  std::map<int, std::vector<int>> places_;  // of each GPU in the caller's list
  std::optional<Hops> hops_;
  std::optional<Packer> packer_;
  std::vector<Tour> first_;  // one, of any rate
  std::vector<Cut> cuts_;
  Speed total_ = 0;
};

template <class Search>
Rings run_search(const Routes& routes, std::span<const int> gpus, Span span, Search search) {
  if (gpus.empty()) return {{Ring{}}, {}, 0, span};
  if (span == Span::kOneMachine || !routes.usable_ports().empty()) return search(RingSearch(routes, gpus, span));
  const Machine machine = with_assumed_port(routes.machine(), gpus[0]);
  Rings rings = search(RingSearch(Routes(machine), gpus, span));
  for (Ring& ring : rings.rings) ring.entry = ring.exit = {};
  rings.total.bottleneck += kAssumedPortNote;
  return rings;
}

}  // namespace

Rings search_rings(const Routes& routes, std::span<const int> gpus, Span span) {
  return run_search(routes, gpus, span, [](RingSearch&& search) { return search.unequal(); });
}

Rings equal_rings(const Routes& routes, std::span<const int> gpus, Span span, int most) {
  return run_search(routes, gpus, span, [&](RingSearch&& search) { return search.equal(most); });
}

Rings equal_rings(const Routes& routes, std::span<const int> gpus, const Rings& rings, int most) {
  return rings.rings.size() == 1 ? rings : equal_rings(routes, gpus, rings.span, most);
}

std::vector<Flow> ring_flows(std::span<const int> gpus, const Ring& ring) {
  std::vector<Flow> flows;
  const int first = gpus[ring.order.front()];
  int last = first;
  const auto go_to = [&](int gpu) {
    if (gpu != last) flows.push_back({last, gpu});
    last = gpu;
  };
  for (const int place : ring.order) go_to(gpus[place]);
  if (ring.entry.node == kNoNode) {
    go_to(first);
    return flows;
  }
  if (ring.relay >= 0) go_to(gpus[ring.relay]);
  flows.push_back({last, ring.exit.node, 1, ring.exit.port});
  flows.push_back({ring.entry.node, first, 1, ring.entry.port});
  return flows;
}

Machine with_assumed_port(const Machine& machine, int gpu) {
  Machine copy = machine;
  Node nic;
  nic.kind = NodeKind::kNic;
  nic.parent = machine.nodes[gpu].parent;
  nic.uplink.gts = 16;
  nic.uplink.width = 16;
  nic.ports.push_back({.name = "the assumed NIC", .gbps = kAssumedPortGbps});
  copy.add(std::move(nic));
  return copy;
}

}  // namespace sennit::topo
