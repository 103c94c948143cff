// The rings and trees over ranks on which algorithms run.
#pragma once

#include <array>
#include <vector>

namespace sennit {

struct RankGraph {
  // `order` is a permutation of the ranks: each sends to the next.
  explicit RankGraph(std::vector<int> order);
  static RankGraph in_rank_order(int size);

  int size() const { return static_cast<int>(ring.size()); }

  std::vector<int> ring;      // position -> rank
  std::vector<int> position;  // rank -> position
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
