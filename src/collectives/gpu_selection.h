// Which algorithm and protocol a CUDA call gets, and how it is spread over channels. All of it follows from inputs on
// which the call's ranks agree. The sizes are reasoned from published latencies, and have not been tuned on a GPU.
#pragma once

#include <optional>

#include "collectives/gpu_programs.h"
#include "protocol/gpu/link_memory.h"
#include "protocol/link_memory.h"

namespace sennit::gpu {

// The largest that fits `budget_bytes` with a region for each rank, or else the smallest that works.
Layout layout_for(int ranks, size_t budget_bytes);

// For a collective, of all ranks; for a send or a receive, of its two.
struct Agreed {
  int ranks;
  Layout layout;
  uint32_t channels;  // that the call may use
  bool all_local;     // on one GPU and in one process
  std::optional<Algorithm> algorithm;
  std::optional<Protocol> protocol;
};

Algorithm choose_algorithm(const CallShape& shape, const Agreed& agreed);

struct Striping {
  uint64_t packet_up_to;
  uint32_t chunk_bytes;
  uint32_t stripes;
  uint32_t used_stripes;  // by this rank
  bool may_lend;
};
// `longest_block` is among those that this rank knows.
Striping choose_striping(const CallShape& shape, Algorithm algorithm, const Programs::Entry& entry,
                         uint64_t longest_block, const Agreed& agreed);

}  // namespace sennit::gpu
