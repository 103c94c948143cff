// The catalogue of algorithms.
#pragma once

#include <cstdint>

#include "collectives/builder.h"
#include "protocol/call.h"

namespace sennit {

enum class Algorithm : uint8_t {
  kOneShot,
  kTwoShot,
  kRing,
  kTree,
  kHalvingDoubling,
  // Only reproducible mode chooses these, and only across machines. The tree moves one block, for short messages.
  kPairwise,
  kPairwiseTree,
};
// Those that a setting or a tuning table can name, and all.
inline constexpr int kAlgorithmCount = 5;
inline constexpr int kAllAlgorithmCount = 7;
inline constexpr const char* kAlgorithmNames[kAlgorithmCount] = {"one_shot", "two_shot", "ring", "tree",
                                                                 "halving_doubling"};
inline constexpr const char* kPairwiseNames[] = {"pairwise", "pairwise_tree"};

constexpr bool is_pairwise(Algorithm algorithm) { return algorithm >= Algorithm::kPairwise; }
constexpr const char* name_of(Algorithm algorithm) {
  const int index = static_cast<int>(algorithm);
  return is_pairwise(algorithm) ? kPairwiseNames[index - kAlgorithmCount] : kAlgorithmNames[index];
}

// Whether a reduction folds all contributions at once, so that a narrow float is rounded only at the end.
constexpr bool folds_at_once(Algorithm algorithm) {
  return algorithm == Algorithm::kOneShot || algorithm == Algorithm::kTwoShot;
}

// How many times as long as a chunk the algorithm's longest message of one block is.
constexpr uint32_t growth_in(Algorithm algorithm, Type type) { return is_pairwise(algorithm) ? growth_of(type) : 1; }

// Every collective has kOneShot.
bool implements(Algorithm algorithm, Collective collective);
// Requires implements(). A barrier is an all-gather of nothing.
Schedule make_schedule(Algorithm algorithm, Collective collective, const Seat& seat);

// Those below need two ranks or more, except the one-shot ones.

Schedule one_shot_all_reduce(const Seat& seat);
Schedule one_shot_all_gather(const Seat& seat);
Schedule one_shot_reduce_scatter(const Seat& seat);
Schedule one_shot_broadcast(const Seat& seat);
Schedule one_shot_reduce(const Seat& seat);
Schedule one_shot_all_to_all(const Seat& seat);
Schedule one_shot_gather(const Seat& seat);
Schedule one_shot_scatter(const Seat& seat);
Schedule one_shot_send(const Seat& seat);
Schedule one_shot_recv(const Seat& seat);

Schedule two_shot_all_reduce(const Seat& seat);
Schedule two_shot_reduce(const Seat& seat);

Schedule ring_all_reduce(const Seat& seat);
Schedule ring_all_gather(const Seat& seat);
Schedule ring_reduce_scatter(const Seat& seat);
Schedule ring_broadcast(const Seat& seat);
Schedule ring_reduce(const Seat& seat);

Schedule tree_all_reduce(const Seat& seat);
Schedule tree_broadcast(const Seat& seat);
Schedule tree_reduce(const Seat& seat);

// What ring and tree mean on several machines, of which some hold several ranks.
Schedule machine_ring_all_reduce(const Seat& seat);
Schedule machine_ring_all_gather(const Seat& seat);
Schedule machine_ring_reduce_scatter(const Seat& seat);
Schedule machine_ring_broadcast(const Seat& seat);
Schedule machine_ring_reduce(const Seat& seat);
Schedule machine_tree_all_reduce(const Seat& seat);
Schedule machine_tree_broadcast(const Seat& seat);
Schedule machine_tree_reduce(const Seat& seat);

// These require several machines.
Schedule pairwise_all_reduce(const Seat& seat);
Schedule pairwise_reduce_scatter(const Seat& seat);
Schedule pairwise_reduce(const Seat& seat);
Schedule pairwise_tree_all_reduce(const Seat& seat);
Schedule pairwise_tree_reduce(const Seat& seat);

Schedule halving_doubling_all_reduce(const Seat& seat);
Schedule doubling_all_gather(const Seat& seat);
Schedule halving_reduce_scatter(const Seat& seat);

}  // namespace sennit
