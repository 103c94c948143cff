// The rings and trees over ranks on which algorithms run.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace sennit {

struct RankGraph {
  // `order` is a permutation of the ranks: each sends to the next.
  explicit RankGraph(std::vector<int> order);
  static RankGraph in_rank_order(int size);

  // Machines come in the order of their lowest ranks. `machine_ids` are by rank.
  static RankGraph across(const std::vector<uint64_t>& machine_ids);

  int size() const { return static_cast<int>(ring.size()); }
  // These five require `machines`.
  int machine_of(int rank) const;
  bool share_machine(int a, int b) const { return machine_of(a) == machine_of(b); }
  int place_in_machine(int rank) const { return position[rank] - position[machines[machine_of(rank)][0]]; }
  int fewest_in_a_machine() const;
  int most_in_a_machine() const;

  std::vector<int> ring;      // position -> rank
  std::vector<int> position;  // rank -> position
  // The ranks of each, as runs of the ring. Empty if there is only one.
  std::vector<std::vector<int>> machines;
};

inline constexpr int kNobody = -1;

struct TreeNode {
  int parent = kNobody;
  std::array<int, 2> children{kNobody, kNobody};
};

// Two binary trees (`tree` is 0 or 1) over the nodes 0 to size-1. No node is inner in both.
TreeNode double_tree_node(int size, int tree, int node);
int double_tree_root(int size, int tree);

}  // namespace sennit
