// A cluster as the graphs see it. An island is a machine, or the machines of one NVLink domain.
#pragma once

#include <vector>

#include "topology/capacity.h"
#include "topology/rings.h"

namespace sennit::topo {

struct Cluster;

// What alike islands share. A place is a rank's number within its island.
struct IslandShape {
  Machine machine;  // a domain's machines side by side, on one NVSwitch
  std::vector<int> gpus;
  bool has_assumed_port = false;

  // Filled by lay_rings().
  std::vector<Ring> rings;       // as many in every shape
  std::vector<int> ring_rails;   // -1 if there is one island
  std::vector<int> place_rails;  // of the nearest port
};

struct Islands {
  struct Island {
    int shape;
    std::vector<int> ranks;  // by place
  };
  struct Address {
    int island;
    int place;
  };

  explicit Islands(const Cluster& cluster);

  std::vector<IslandShape> shapes;
  std::vector<Island> all;
  std::vector<Address> addresses;  // by rank
};

// `routes` has those of each shape. Returns what all rings carry together.
Rate lay_rings(Islands& islands, std::span<const Routes> routes, int most_rings);
Capacity measure_capacity(const Islands& islands, std::span<const Routes> routes, const Rate& rings, int most_rings);

// Keeps the lesser. A rate of 0 stands for no limit.
inline void limit_to(Rate& rate, Rate other) {
  if (other.gbps > 0 && (rate.gbps == 0 || other.gbps < rate.gbps)) rate = std::move(other);
}

}  // namespace sennit::topo
