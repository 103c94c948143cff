// A job's machines, and the graphs over its ranks. Here ranks are numbered machine by machine.
#pragma once

#include <vector>

#include "topology/capacity.h"
#include "topology/islands.h"
#include "topology/rank_graph.h"
#include "topology/rings.h"

namespace sennit::topo {

inline constexpr int kMostGpusInADomain = 256;

// Machines that are alike, and used alike, are stored and searched once.
struct Cluster {
  struct Kind {
    Machine machine;
    std::vector<int> gpus;  // a node for each of a machine's ranks
  };
  std::vector<Kind> kinds;
  std::vector<int> machines;  // each one's kind
  // Each one's NVLink domain, or -1 for none. If this is empty, Gpu::domain tells. Machines of one domain count as one
  // machine, up to kMostGpusInADomain, provided that all their ranks' GPUs are on the NVSwitch.
  std::vector<int> domains = {};
};

// It takes time and memory in proportion to the ranks at most.
class Graphs {
 public:
  // `most_rings` is as for equal_rings(). Throws SENNIT_ERROR_INVALID_ARGUMENT if the cluster is malformed.
  Graphs(const Cluster& cluster, int most_rings);

  const Capacity& capacity() const { return capacity_; }
  // Each of capacity().ring_count rings carries an equal share.
  RankGraph ring(int number) const;
  // The rail on which a ring enters and leaves this rank's machine, as Routes::rail() numbers them.
  // -1 if there is one machine.
  int rail(int number, int rank) const;
  // In ranks. On one machine the two trees lie over the first ring's positions, whatever `number` is. Otherwise each
  // ring has two trees over the machines, on its rail, and its part in a machine is a chain in both.
  TreeNode tree_node(int number, int tree, int rank) const;

  // For hierarchical algorithms: the ranks of this rank's machine, and those that share its rail, one on each machine.
  std::vector<int> machine_group(int rank) const;
  std::vector<int> rail_group(int rank) const;

 private:
  Islands islands_;
  Capacity capacity_;
};

}  // namespace sennit::topo
