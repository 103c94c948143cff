// A job's machines, and the graphs over its ranks. Here ranks are numbered machine by machine.
#pragma once

#include <vector>

#include "topology/capacity.h"
#include "topology/rank_graph.h"
#include "topology/rings.h"

namespace sennit::topo {

// Machines that are alike, and used alike, are stored and searched once.
struct Cluster {
  struct Kind {
    Machine machine;
    std::vector<int> gpus;  // a node for each of a machine's ranks
  };
  std::vector<Kind> kinds;
  std::vector<int> machines;  // each one's kind
};

// It takes time and memory in proportion to the ranks at most.
class Graphs {
 public:
  // `most_rings` is as for equal_rings().
  Graphs(const Cluster& cluster, int most_rings);

  const Capacity& capacity() const { return capacity_; }
  // Each of capacity().ring_count rings carries an equal share. The trees are laid over the first one's positions.
  RankGraph ring(int number) const;

  // For hierarchical algorithms: the ranks of this rank's machine, and those that share its rail, one on each machine.
  std::vector<int> machine_group(int rank) const;
  std::vector<int> rail_group(int rank) const;

 private:
  Capacity capacity_;
};

}  // namespace sennit::topo
