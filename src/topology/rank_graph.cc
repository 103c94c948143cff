#include "topology/rank_graph.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

namespace sennit {
namespace {

// Both trees are the search tree over the labels 1 to size in which a label's height is its count of trailing zeros,
// so odd labels are leaves. The second deals the labels mirrored or shifted, which swaps odd and even.
int node_of(int size, int tree, int label) {
  if (tree == 0) return label - 1;
  return size % 2 == 0 ? size - label : label % size;
}

int label_of(int size, int tree, int node) {
  if (tree == 0) return node + 1;
  if (size % 2 == 0) return size - node;
  return node == 0 ? size : node;
}

int root_label(int size) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(size))); }

}  // namespace

RankGraph::RankGraph(std::vector<int> order) : ring(std::move(order)), position(ring.size()) {
  for (int i = 0; i < size(); ++i) position[ring[i]] = i;
}

RankGraph RankGraph::in_rank_order(int size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  return RankGraph(std::move(order));
}

RankGraph RankGraph::across(const std::vector<uint64_t>& machine_ids) {
  std::map<uint64_t, size_t> numbers;
  std::vector<std::vector<int>> machines;
  for (int rank = 0; rank < std::ssize(machine_ids); ++rank) {
    const size_t number = numbers.try_emplace(machine_ids[rank], numbers.size()).first->second;
    machines.resize(numbers.size());
    machines[number].push_back(rank);
  }
  std::vector<int> order;
  for (const std::vector<int>& ranks : machines) order.insert(order.end(), ranks.begin(), ranks.end());
  RankGraph graph(std::move(order));
  if (machines.size() > 1) graph.machines = std::move(machines);
  return graph;
}

int RankGraph::machine_of(int rank) const {
  const auto start = [&](const std::vector<int>& ranks) { return position[ranks[0]]; };
  return static_cast<int>(std::ranges::upper_bound(machines, position[rank], {}, start) - machines.begin()) - 1;
}

int RankGraph::fewest_in_a_machine() const {
  return static_cast<int>(std::ranges::min_element(machines, {}, &std::vector<int>::size)->size());
}

int RankGraph::most_in_a_machine() const {
  return static_cast<int>(std::ranges::max_element(machines, {}, &std::vector<int>::size)->size());
}

TreeNode double_tree_node(int size, int tree, int node) {
  const int label = label_of(size, tree, node);
  TreeNode result;
  if (label != root_label(size)) {
    int above = label;
    do {
      const int low = above & -above;
      above = (above ^ low) | low << 1;
    } while (above > size);
    result.parent = node_of(size, tree, above);
  }
  int reach = (label & -label) / 2;
  if (reach > 0) result.children[0] = node_of(size, tree, label - reach);
  while (reach > 0 && label + reach > size) reach /= 2;
  if (reach > 0) result.children[1] = node_of(size, tree, label + reach);
  return result;
}

int double_tree_root(int size, int tree) { return node_of(size, tree, root_label(size)); }

}  // namespace sennit
