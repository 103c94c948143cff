#include "collectives/algorithms.h"

namespace sennit {
namespace {

using Maker = Schedule (*)(const Seat&);

// Rows in the order of Collective, columns in that of Algorithm.
constexpr Maker kMakers[kCollectiveCount][kAllAlgorithmCount] = {
    {one_shot_all_reduce, two_shot_all_reduce, ring_all_reduce, tree_all_reduce, halving_doubling_all_reduce,
     pairwise_all_reduce, pairwise_tree_all_reduce},
    {one_shot_all_gather, nullptr, ring_all_gather, nullptr, doubling_all_gather},
    {one_shot_reduce_scatter, nullptr, ring_reduce_scatter, nullptr, halving_reduce_scatter, pairwise_reduce_scatter},
    {one_shot_broadcast, nullptr, ring_broadcast, tree_broadcast},
    {one_shot_reduce, two_shot_reduce, ring_reduce, tree_reduce, nullptr, pairwise_reduce, pairwise_tree_reduce},
    {one_shot_all_to_all},
    {one_shot_gather},
    {one_shot_scatter},
    {one_shot_all_gather, nullptr, ring_all_gather, nullptr, doubling_all_gather},
    {one_shot_send},
    {one_shot_recv},
};

constexpr std::pair<Maker, Maker> kAcrossMachines[] = {{ring_all_reduce, machine_ring_all_reduce},
                                                       {ring_all_gather, machine_ring_all_gather},
                                                       {ring_reduce_scatter, machine_ring_reduce_scatter},
                                                       {ring_broadcast, machine_ring_broadcast},
                                                       {ring_reduce, machine_ring_reduce},
                                                       {tree_all_reduce, machine_tree_all_reduce},
                                                       {tree_broadcast, machine_tree_broadcast},
                                                       {tree_reduce, machine_tree_reduce}};

Maker maker_of(Algorithm algorithm, Collective collective) {
  return kMakers[static_cast<int>(collective)][static_cast<int>(algorithm)];
}

}  // namespace

bool implements(Algorithm algorithm, Collective collective) { return maker_of(algorithm, collective) != nullptr; }

Schedule make_schedule(Algorithm algorithm, Collective collective, const Seat& seat) {
  // A send to oneself is a broadcast among one.
  if (is_point_to_point(collective) && seat.root == seat.rank)
    return one_shot_broadcast({RankGraph::in_rank_order(1), 0});
  const Maker maker = maker_of(seat.size() == 1 ? Algorithm::kOneShot : algorithm, collective);
  const bool has_carriers = !seat.graph.machines.empty() && std::ssize(seat.graph.machines) < seat.size();
  for (const auto& [flat, carried] : kAcrossMachines) {
    if (has_carriers && maker == flat) return carried(seat);
  }
  return maker(seat);
}

}  // namespace sennit
