#include "topology/cluster.h"

#include <algorithm>

namespace sennit::topo {
namespace {

int position_in(const std::vector<int>& order, int place) {
  return static_cast<int>(std::find(order.begin(), order.end(), place) - order.begin());
}

// The one that is `ordinal` places along among those on the rail, or failing any, among all.
int place_on_rail(const IslandShape& shape, int rail, int ordinal, int fallback) {
  std::vector<int> places;
  for (int place = 0; place < std::ssize(shape.gpus); ++place) {
    if (shape.place_rails[place] == rail) places.push_back(place);
  }
  return places.empty() ? fallback % static_cast<int>(shape.gpus.size()) : places[ordinal % places.size()];
}

}  // namespace

Graphs::Graphs(const Cluster& cluster, int most_rings) : islands_(cluster) {
  std::vector<Routes> routes;
  routes.reserve(islands_.shapes.size());
  for (const IslandShape& shape : islands_.shapes) routes.emplace_back(shape.machine);
  const Rate rings = lay_rings(islands_, routes, most_rings);
  capacity_ = measure_capacity(islands_, routes, rings, most_rings);
}

RankGraph Graphs::ring(int number) const {
  std::vector<int> order;
  order.reserve(islands_.addresses.size());
  for (const auto& island : islands_.all) {
    for (const int place : islands_.shapes[island.shape].rings[number].order) order.push_back(island.ranks[place]);
  }
  return RankGraph(std::move(order));
}

int Graphs::rail(int number, int rank) const {
  return islands_.shapes[islands_.all[islands_.addresses[rank].island].shape].ring_rails[number];
}

// Between islands, the head of a chain talks to the parent and the first child. The second child talks to the next in
// the chain, since a node has but two children.
TreeNode Graphs::tree_node(int number, int tree, int rank) const {
  const int count = static_cast<int>(islands_.all.size());
  const auto order_in = [&](int island) -> const std::vector<int>& {
    return islands_.shapes[islands_.all[island].shape].rings[count == 1 ? 0 : number].order;
  };
  const auto rank_at = [&](int island, int position) {
    if (island == kNobody || position == kNobody || position >= std::ssize(order_in(island))) return kNobody;
    return islands_.all[island].ranks[order_in(island)[position]];
  };
  const int home = islands_.addresses[rank].island;
  const int position = position_in(order_in(home), islands_.addresses[rank].place);
  if (count == 1) {
    const TreeNode node = double_tree_node(capacity_.ranks, tree, position);
    return {rank_at(0, node.parent), {rank_at(0, node.children[0]), rank_at(0, node.children[1])}};
  }

  const TreeNode outer = double_tree_node(count, tree, home);
  TreeNode node{rank_at(home, position - 1), {rank_at(home, position + 1), kNobody}};
  if (position < 2) node.children[1] = rank_at(outer.children[position], 0);
  if (order_in(home).size() == 1) node.children = {rank_at(outer.children[0], 0), rank_at(outer.children[1], 0)};
  if (position == 0 && outer.parent != kNobody) {
    const bool is_second = double_tree_node(count, tree, outer.parent).children[1] == home;
    node.parent = rank_at(outer.parent, is_second && order_in(outer.parent).size() > 1 ? 1 : 0);
  }
  return node;
}

std::vector<int> Graphs::machine_group(int rank) const { return islands_.all[islands_.addresses[rank].island].ranks; }

std::vector<int> Graphs::rail_group(int rank) const {
  const auto [home, place] = islands_.addresses[rank];
  const std::vector<int>& rails = islands_.shapes[islands_.all[home].shape].place_rails;
  const auto ordinal = static_cast<int>(std::count(rails.begin(), rails.begin() + place, rails[place]));
  std::vector<int> places;
  for (const IslandShape& shape : islands_.shapes) places.push_back(place_on_rail(shape, rails[place], ordinal, place));
  std::vector<int> group;
  for (const auto& island : islands_.all) group.push_back(island.ranks[places[island.shape]]);
  return group;
}

}  // namespace sennit::topo
