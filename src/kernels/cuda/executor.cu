// Runs any list of calls. A block is a pipeline of three stages with one barrier between beats: while the movers work
// on one beat, the scout polls for the next, and the poster's fence waits for the previous one's stores. So neither a
// link's latency nor a fence leaves the movers idle.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/mover.cuh"
#include "kernels/cuda/scout.cuh"

namespace sennit::gpu {

constexpr uint32_t kStages = 3;

SENNIT_DEVICE void post(const Beat& beat, uint32_t thread) {
  Release release;
#pragma unroll 1
  for (uint32_t first = 0; first < beat.ports; first += kWarpThreads) {
    const uint32_t i = std::min(first + thread, beat.ports - 1);
    const Port& port = beat.port[i];
    const bool is_mine = i == first + thread && port.is_link;
    if (is_mine && i >= beat.sources)
      release.add(port.way, kind_in(port.header) != Kind::kPacket || beat.releases_input);
    release.add_receive(is_mine && i < beat.sources, port.way, port.flag != 0, beat.layout);
  }
  release.fence();
#pragma unroll 1
  for (uint32_t i = thread; i < beat.ports; i += kWarpThreads) {
    const Port& port = beat.port[i];
    if (port.is_link && i < beat.sources) port.way.hand_back();
    if (port.is_link && i >= beat.sources) port.way.announce(port.header);
  }
}

// Gives `stage` each beat, `delay` barriers after the scout got it.
template <class Stage>
SENNIT_DEVICE void run_stage(Beat (&beats)[kStages], uint32_t delay, const Stage& stage) {
  uint32_t mine = 0;
  for (uint32_t newest = 0;; newest = newest + 1 == kStages ? 0 : newest + 1) {
    if (delay == 0) {
      stage(beats[mine]);
      mine = mine + 1 == kStages ? 0 : mine + 1;
    } else {
      --delay;
    }
    sync_block();
    if (beats[newest].is_last) return;
  }
}

__global__ __launch_bounds__(kMostThreads, 1) void execute(const __grid_constant__ WorkList list) {
  __shared__ Beat beats[kStages];
  __shared__ ScoutMemory scout_memory;
  if (threadIdx.x < kWarpThreads) {
    if (threadIdx.x < kStages) beats[threadIdx.x].is_spoilt = false;
    Scout scout(list, scout_memory);
    run_stage(beats, 0, [&](Beat& beat) { scout.fill(beat); });
  } else if (threadIdx.x < 2 * kWarpThreads) {
    const uint32_t thread = threadIdx.x - kWarpThreads;
    bool is_wary = false;
    run_stage(beats, 2, [&](const Beat& beat) {
      if (beat.finished_tasks != nullptr && thread == 0) count_release(*beat.finished_tasks, beat.chain_tasks);
      // Peers must not take what a failed rank has made of missing packets for a result.
      is_wary |= beat.is_spoilt;
      if (beat.ends_messages && !(is_wary && any_in_warp(is_set(beat.state->failed)))) post(beat, thread);
    });
  } else {
    run_stage(beats, 1, [](Beat& beat) { move(beat, threadIdx.x - 2 * kWarpThreads, blockDim.x - 2 * kWarpThreads); });
  }
}

__global__ void probe(const ProbeCopy copy) { store_vector(copy.to, load_vector(copy.from)); }

const void* executor_kernel() { return reinterpret_cast<const void*>(execute); }
const void* probe_kernel() { return reinterpret_cast<const void*>(probe); }

}  // namespace sennit::gpu
