#include "collectives/network_model.h"

#include <algorithm>
#include <cmath>

#include "collectives/cost.h"
#include "collectives/teams.h"

namespace sennit {
namespace {

// Prices are in bytes on the wire. What a network carries during one hop's latency differs little between TCP and RDMA,
// so the ranks can choose before they know which they will use.
constexpr double kHopBytes = 32 << 10, kMessageBytes = 8 << 10;
constexpr double kFoldShare = 0.1;  // for each byte of a fold's sources
// Beyond it, a link to every peer costs too many connections and buffers.
constexpr int kMostRanksWithAllWires = 8;

struct Traffic {
  double hops;
  double messages;  // of one rank
  double bytes;     // through the busiest machine's NICs, one way
  double folded;    // by one rank

  double price() const { return hops * kHopBytes + messages * kMessageBytes + bytes + folded * kFoldShare; }
};

// Every rank sends as it would on a machine of its own, and those of one machine share its NICs.
Traffic flat_traffic(const NetworkModel& model, Algorithm algorithm, Collective collective, double bytes) {
  const Cost cost = cost_of(algorithm, collective, model.ranks, bytes);
  const int local = model.most_in_a_machine;
  const double leaving = folds_at_once(algorithm) ? (model.ranks - local) / (model.ranks - 1.0) : 1;
  const double senders = has_root(collective) && algorithm == Algorithm::kOneShot ? 1 : local;
  return {static_cast<double>(cost.waits), std::max(cost.messages_sent, cost.messages_received) * leaving,
          std::max(cost.bytes_sent, cost.bytes_received) * leaving * senders, cost.bytes_folded};
}

// As across.cc has it.
Traffic carried_traffic(const NetworkModel& model, Algorithm algorithm, Collective collective, double bytes) {
  const double others = model.machines - 1, passes = collective == Collective::kAllReduce ? 2 : 1;
  const double shares = reduces(collective) ? model.most_in_a_machine + 1 : 0;
  if (algorithm == Algorithm::kTree) {
    const double links = std::min(others, 1 + passes);
    return {passes * std::floor(std::log2(model.machines)), links, links * bytes, shares * bytes};
  }
  const bool cuts_one_array = has_root(collective) || collective == Collective::kAllReduce;
  const double whole = cuts_one_array ? bytes : bytes * model.ranks;
  return {passes * others, has_root(collective) ? 1 : passes * others,
          has_root(collective) ? bytes : passes * whole * others / model.machines,
          shares * whole / model.most_in_a_machine};
}

// How many teams lie above one of `leaves`, and how many other squads those have in all.
struct Nesting {
  Nesting(int leaves, int most_squads) {
    for (; leaves > 1; leaves = (leaves + most_squads - 1) / most_squads, ++levels) {
      squads += std::min(leaves, most_squads) - 1;
    }
  }

  double levels = 0;
  double squads = 0;
};

// As pairwise.cc has it, for an all-reduce or a reduce.
Traffic pairwise_traffic(const NetworkModel& model, Algorithm algorithm, Collective collective, double bytes,
                         int growth) {
  const bool is_tree = algorithm == Algorithm::kPairwiseTree;
  const int local = model.most_in_a_machine, most_squads = is_tree ? kSquadsForOneBlock : kMostSquads;
  const Nesting folding(model.local_subtrees, most_squads), spreading(model.machines, most_squads);
  // Among single ranks it is mostly inputs that travel.
  const double partial_bytes = model.local_subtrees == model.ranks && !is_tree ? bytes : bytes * growth;
  const double crossings = std::min(model.local_subtrees - 1, model.ranks - local);
  if (is_tree) {
    const double links = std::min(folding.squads, crossings);
    return {folding.levels + (has_root(collective) ? 0 : spreading.levels), links, links * partial_bytes,
            (local + links) * bytes};
  }
  const double folded = (local + 1) * bytes / local;
  if (has_root(collective) && model.local_subtrees == 2) return {1, 1, partial_bytes, folded};
  const double others = model.machines - 1;
  return {folding.levels + spreading.levels, crossings + others,
          (crossings * partial_bytes + others * bytes) / model.machines, folded};
}

}  // namespace

NetworkModel NetworkModel::of(const RankGraph& graph) {
  return {graph.size(), static_cast<int>(graph.machines.size()), graph.most_in_a_machine(),
          count_local_subtrees(graph)};
}

Algorithm NetworkModel::cheapest(Collective collective, double bytes, bool prefers_one_rounding, bool may_halve) const {
  const bool may_be_flat = ranks <= kMostRanksWithAllWires;
  const bool must_be_flat = may_be_flat && machines == ranks && prefers_one_rounding;
  Algorithm best = Algorithm::kOneShot;
  double least = INFINITY;
  for (int index = 0; index < kAlgorithmCount; ++index) {
    const auto algorithm = static_cast<Algorithm>(index);
    if (!implements(algorithm, collective) || (folds_at_once(algorithm) ? !may_be_flat : must_be_flat)) continue;
    // Its 2 log n links are worth having only where there is no tree.
    if (algorithm == Algorithm::kHalvingDoubling && (!may_halve || implements(Algorithm::kTree, collective))) continue;
    const bool is_carried = machines < ranks && (algorithm == Algorithm::kRing || algorithm == Algorithm::kTree);
    const Traffic traffic = (is_carried ? carried_traffic : flat_traffic)(*this, algorithm, collective, bytes);
    const double price = traffic.price();
    // The earlier one wins a tie whatever the rounding, except against a ring, which has the fewest links.
    if (price * (algorithm == Algorithm::kRing ? 0.9999 : 1.0001) < least) {
      least = price;
      best = algorithm;
    }
  }
  return best;
}

Algorithm NetworkModel::cheapest_in_order(Collective collective, double bytes, int growth) const {
  const Algorithm usual = cheapest(collective, bytes, growth > 1, false);
  if (folds_at_once(usual)) return usual;
  if (!implements(Algorithm::kPairwiseTree, collective)) return Algorithm::kPairwise;
  // Prices count one rank's messages, and so miss that in the tree most ranks send none between machines.
  if (usual == Algorithm::kTree && bytes <= kMessageBytes) return Algorithm::kPairwiseTree;
  const auto price = [&](Algorithm algorithm) {
    return pairwise_traffic(*this, algorithm, collective, bytes, growth).price();
  };
  return price(Algorithm::kPairwiseTree) * 1.0001 < price(Algorithm::kPairwise) ? Algorithm::kPairwiseTree
                                                                                : Algorithm::kPairwise;
}

}  // namespace sennit
