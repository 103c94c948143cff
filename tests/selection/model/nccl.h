// The ways in which NCCL can run a call, as loads for Sennit's model. No published run says which it took, so the
// prediction is the quickest.
#pragma once

#include <vector>

#include "collectives/gpu_model.h"
#include "selection/model/systems.h"

namespace sennit::gpu::published {

struct NcclWay {
  Load load;
  bool is_in_switch = false;
};

// `bytes` is the larger buffer's size.
std::vector<NcclWay> ways_of_nccl(const Hardware& hardware, Collective collective, uint64_t bytes);

}  // namespace sennit::gpu::published
