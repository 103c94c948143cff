// How a kernel waits. It cannot tell a slow peer from a dead one, so it says whom it awaits, and the host decides.
#pragma once

#include "kernels/cuda/ptx.cuh"
#include "protocol/gpu/rank_state.h"

namespace sennit::gpu {

SENNIT_DEVICE Monitor& monitor_of(const RankState& state) { return *reinterpret_cast<Monitor*>(state.monitor); }

// Reads host memory, which is slow.
SENNIT_DEVICE_COLD bool must_give_up(RankState& state) {
  if (is_set(state.failed)) return true;
  if (load_relaxed(address_of(monitor_of(state).abort)) == 0) return false;
  exchange(state.failed, 1);
  return true;
}

SENNIT_DEVICE_COLD void report_stall(const RankState& state, uint32_t peer, Tag tag, uint32_t milliseconds) {
  store_relaxed(address_of(monitor_of(state).stalls[peer]), uint64_t{tag} << 32 | milliseconds);
}

SENNIT_DEVICE_COLD void report_mismatch(RankState& state, uint32_t peer, Tag tag, int64_t excess,
                                        uint64_t block_bytes) {
  if (exchange(state.failed, 1) != 0) return;
  Monitor& monitor = monitor_of(state);
  monitor.fault_tag = tag;
  monitor.fault_peer = peer;
  monitor.fault_excess = excess;
  monitor.fault_block_bytes = block_bytes;
  release_fence(false);
  store_relaxed(address_of(monitor.faulted), 1);
}

// For one wait.
class Patience {
 public:
  // Each millisecond, how many have passed; else 0. Ask before the poll that a report will be about, so that the report
  // never claims a later time than that poll's.
  SENNIT_DEVICE uint32_t overdue() {
    const auto now = static_cast<uint32_t>(now_nanoseconds() >> 20) | kStarted;
    if (since_ == 0) since_ = latest_ = now;
    if (now == latest_) return 0;
    latest_ = now;
    return (now - since_) & ~kStarted;
  }

 private:
  static constexpr uint32_t kStarted = 1U << 31;

  uint32_t since_ = 0;
  uint32_t latest_ = 0;
};

// Polls until `ready`, which may change `peer`. Returns false if the rank fails first.
template <class Ready>
SENNIT_DEVICE bool await(RankState& state, const uint32_t& peer, Tag tag, const Ready& ready) {
  Patience patience;
  for (uint32_t overdue = 0; !ready(); overdue = patience.overdue()) {
    if (overdue == 0) continue;
    if (must_give_up(state)) return false;
    report_stall(state, peer, tag, overdue);
  }
  return true;
}

}  // namespace sennit::gpu
