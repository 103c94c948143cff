#include <gtest/gtest.h>

#include <cmath>

#include "topology/rank_graph.h"

namespace sennit {
namespace {

std::vector<int> sizes() {
  std::vector<int> result{1000, 1023, 1024, 1025, 4097};
  for (int size = 1; size <= 130; ++size) result.push_back(size);
  return result;
}

// Each node's distance from the root, found by walking down; -1 if it is not reached.
std::vector<int> depths(int size, int tree) {
  std::vector<int> depth(size, -1), reached{double_tree_root(size, tree)};
  depth.at(reached[0]) = 0;
  for (size_t i = 0; i < reached.size(); ++i) {
    const int node = reached[i];
    for (const int child : double_tree_node(size, tree, node).children) {
      if (child == kNobody || depth.at(child) >= 0) continue;
      depth[child] = depth[node] + 1;
      reached.push_back(child);
    }
  }
  return depth;
}

int child_count(int size, int tree, int node) {
  const auto [left, right] = double_tree_node(size, tree, node).children;
  return (left != kNobody ? 1 : 0) + (right != kNobody ? 1 : 0);
}

TEST(DoubleTree, EachTreeReachesEveryNodeWithinLog2Levels) {
  for (const int size : sizes()) {
    for (const int tree : {0, 1}) {
      for (const int depth : depths(size, tree)) {
        ASSERT_GE(depth, 0) << "size " << size << ", tree " << tree;
        ASSERT_LE(depth, std::log2(size)) << "size " << size << ", tree " << tree;
      }
    }
  }
}

TEST(DoubleTree, EveryNodeButTheRootIsItsParentsChildAndNobodyElses) {
  for (const int size : sizes()) {
    for (const int tree : {0, 1}) {
      SCOPED_TRACE(testing::Message() << "size " << size << ", tree " << tree);
      int edges = 0;
      for (int node = 0; node < size; ++node) {
        edges += child_count(size, tree, node);
        const int parent = double_tree_node(size, tree, node).parent;
        ASSERT_EQ(parent == kNobody, node == double_tree_root(size, tree));
        if (parent == kNobody) continue;
        const auto [left, right] = double_tree_node(size, tree, parent).children;
        ASSERT_TRUE(left == node || right == node) << "node " << node;
      }
      EXPECT_EQ(edges, size - 1);
    }
  }
}

TEST(DoubleTree, NoNodeIsInnerInBothTrees) {
  for (const int size : sizes()) {
    for (int node = 0; node < size; ++node) {
      ASSERT_TRUE(child_count(size, 0, node) == 0 || child_count(size, 1, node) == 0) << node << " of " << size;
    }
  }
}

TEST(RankGraph, PositionsInvertTheRing) {
  EXPECT_EQ(RankGraph({2, 0, 3, 1}).position, (std::vector{1, 3, 0, 2}));
  EXPECT_EQ(RankGraph::in_rank_order(3).ring, (std::vector{0, 1, 2}));
}

}  // namespace
}  // namespace sennit
