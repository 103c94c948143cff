// The ring search's view of a machine: stops, the hops between them, and the wires that hops share. All in integers,
// so that every rank finds the same rings.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topology/routes.h"

namespace sennit::topo {

// In kB/s. A ring of rate r takes r times the cost out of each wire's room.
using Speed = int64_t;
inline constexpr double kSpeedPerGbps = 1e6;

struct WireUse {
  int wire;
  int cost;
};

struct Hop {
  int from;  // stops
  int to;
  int rail = -1;   // if it comes from the network or goes there: a place in Hops::ports
  int relay = -1;  // as Ring::relay, but a stop
  Distance distance = Distance::kSelf;
  int first_use = 0;
  int use_count = 0;
};

// A ring, as its hops from stop 0 on.
using Tour = std::vector<int>;

struct Hops {
  // The stops are distinct GPUs. To span machines, stop 0 is kNoNode and stands for the network.
  // With `is_nvlink_only`, GPUs that have no NVLink between them have no hop either.
  Hops(const Routes& routes, std::vector<int> nodes, bool is_nvlink_only);

  int stop_count() const { return static_cast<int>(stops.size()); }
  std::span<const WireUse> uses_of(int hop) const {
    return {uses.data() + all[hop].first_use, size_t(all[hop].use_count)};
  }

  std::vector<int> stops;
  std::vector<PortId> ports;
  std::vector<int> first_doors;  // for each port, a stop that is nearest to it
  std::vector<Hop> all;
  std::vector<std::vector<int>> out, in;  // of each stop
  std::vector<WireUse> uses;
  std::vector<Wire> wires;
  std::vector<Speed> room;  // of each wire: its rate times kPlainCost
};

// Wires of which every ring must use one, each with the least that it would cost.
using Cut = std::vector<WireUse>;
// Every stop must have a hop out and a hop in.
std::vector<Cut> find_cuts(const Hops& hops);
// No rings carry more together.
Speed cut_bound(std::span<const Cut> cuts, std::span<const Speed> room);
// No more rings of this rate fit.
int64_t most_tours(std::span<const Cut> cuts, std::span<const Speed> room, Speed rate);

}  // namespace sennit::topo
