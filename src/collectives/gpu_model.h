// Predicts the time of a CUDA call from its algorithm's closed form and the job's links.
#pragma once

#include "collectives/gpu_model_prices.h"
#include "collectives/gpu_selection.h"

namespace sennit::gpu {

// What `sennit plan` assumes across machines: deep enough to keep a network busy.
inline constexpr Layout kNetworkLayout{40, 32, 32 << 10, 1 << 20};

struct Prediction {
  Choice choice;  // with the chunk and the channels that the call really gets
  Load load;
  Time time;
  const topo::Rate* bottleneck;  // the busiest link, in the Capacity; null if the call crosses none
};

// Across machines, each ring has two trees of its own, whose nodes are its chains through the machines.
constexpr bool follows_rings(Algorithm algorithm, const topo::Capacity& capacity) {
  return algorithm == Algorithm::kRing || (algorithm == Algorithm::kTree && capacity.machines > 1);
}

// The slowest that the algorithm uses inside a machine, and anywhere.
constexpr topo::Medium inside_medium(Algorithm algorithm, const topo::Capacity& capacity) {
  return follows_rings(algorithm, capacity) ? capacity.ring_medium : capacity.pair_medium;
}
constexpr topo::Medium slowest_medium(Algorithm algorithm, const topo::Capacity& capacity) {
  return capacity.machines > 1 ? capacity.network_medium : inside_medium(algorithm, capacity);
}

// For buffers that are in no window. A send stands for all ranks sending to the next at once. Empty if a message would
// not fit a slot.
std::optional<Prediction> predict(const CallShape& shape, const Choice& choice, const Agreed& agreed,
                                  const topo::Capacity& capacity);

}  // namespace sennit::gpu
