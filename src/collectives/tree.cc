// Double binary trees. Each carries half of the buffer on a channel of its own. A rank is a leaf in at least one, so it
// sends about as much as on a ring, while data crosses log2(n) hops instead of n.
//
// Nodes are ring positions. A subtree is a run of them, so ranks that are near on the ring are near in the trees.
#include "collectives/algorithms.h"

namespace sennit {
namespace {

Builder start_trees(const Seat& seat) {
  Builder b(seat, 2);
  b.count_along(seat.graph.ring);
  return b;
}

OperandList children_of(const TreeNode& node) {
  OperandList links;
  for (const int child : node.children) {
    if (child != kNobody) links.push_back(peer(child));
  }
  return links;
}

// The trees span the other ranks, and both hang from the root.
TreeNode rooted_node(const Seat& seat, int tree) {
  const int others = seat.size() - 1, me = seat.graph.position[seat.rank], root = seat.graph.position[seat.root];
  const auto place = [&](int node) { return node == kNobody ? kNobody : (root + 1 + node) % seat.size(); };
  if (me == root) return {kNobody, {place(double_tree_root(others, tree)), kNobody}};
  const TreeNode node = double_tree_node(others, tree, (me - root + others) % seat.size());
  return {node.parent == kNobody ? root : place(node.parent), {place(node.children[0]), place(node.children[1])}};
}

void send_up(Builder& b, int tree, const TreeNode& node) {
  const OperandList children = children_of(node);
  b.start_lane(tree);
  b.move(tree, children + kInput, {peer(node.parent, children.empty() ? Loan::kAlways : Loan::kNever)});
}

void send_down(Builder& b, int tree, const TreeNode& node) {
  b.start_lane(tree);
  b.move(tree, {peer(node.parent)}, children_of(node) + kOutput);
}

}  // namespace

// Sums climb in one lane and results descend in another, so that both directions stay full.
Schedule tree_all_reduce(const Seat& seat) {
  Builder b = start_trees(seat);
  for (const int tree : {0, 1}) {
    const TreeNode node = double_tree_node(seat.size(), tree, seat.graph.position[seat.rank]);
    if (node.parent == kNobody) {
      b.start_lane(tree);
      b.finish(tree, children_of(node) + kInput, children_of(node) + kOutput);
    } else {
      send_up(b, tree, node);
      send_down(b, tree, node);
    }
  }
  return b.build();
}

Schedule tree_broadcast(const Seat& seat) {
  Builder b = start_trees(seat);
  for (const int tree : {0, 1}) {
    const TreeNode node = rooted_node(seat, tree);
    if (node.parent == kNobody) {
      b.start_lane(tree);
      b.move(tree, {kInput}, {peer(node.children[0], Loan::kAlways), kOutput});
    } else {
      send_down(b, tree, node);
    }
  }
  return b.build();
}

Schedule tree_reduce(const Seat& seat) {
  Builder b = start_trees(seat);
  for (const int tree : {0, 1}) {
    const TreeNode node = rooted_node(seat, tree);
    if (node.parent == kNobody) {
      b.start_lane(tree);
      b.finish(tree, children_of(node) + kInput, {kOutput});
    } else {
      send_up(b, tree, node);
    }
  }
  return b.build();
}

}  // namespace sennit
