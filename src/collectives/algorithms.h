// The catalogue of algorithms.
#pragma once

#include <cstdint>

#include "collectives/builder.h"
#include "protocol/call.h"

namespace sennit {

enum class Algorithm : uint8_t { kOneShot, kTwoShot, kRing, kTree, kHalvingDoubling };
inline constexpr int kAlgorithmCount = 5;
inline constexpr const char* kAlgorithmNames[kAlgorithmCount] = {"one_shot", "two_shot", "ring", "tree",
                                                                 "halving_doubling"};
constexpr const char* name_of(Algorithm algorithm) { return kAlgorithmNames[static_cast<int>(algorithm)]; }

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

Schedule halving_doubling_all_reduce(const Seat& seat);
Schedule doubling_all_gather(const Seat& seat);
Schedule halving_reduce_scatter(const Seat& seat);

}  // namespace sennit
