// Ranks as most tests need them.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "cuda/support/gpu.h"
#include "support/checked_call.h"

namespace sennit::test {

inline constexpr size_t kSmallWindow = size_t{512} << 10;

// A job's rank on its assigned GPU. Making one is collective. With a window it is attached and connected; without, its
// communicator has not met CUDA yet.
struct Member {
  explicit Member(Rank& rank, const sennit_config& config = sennit_default_config(), size_t window_bytes = kSmallWindow)
      : endpoint(rank.join(config), gpu, window_bytes), comm(endpoint.comm) {}

  // Of a call that has just returned `issued`, once its kernel has ended.
  sennit_status outcome(sennit_status issued) { return issued != SENNIT_SUCCESS ? issued : gpu.synchronize(); }

  Gpu gpu;
  Endpoint endpoint;
  const Comm& comm;
};

// Every collective once, with blocks of about `bytes`, and the rest drawn from `seed`.
std::vector<Call> every_collective(int ranks, size_t bytes, uint64_t seed);
// An all-reduce as packets, a larger one, and an exchange. Collective.
testing::AssertionResult works_on_gpu(Endpoint& endpoint);

// All the ranks of a communicator, driven by this thread in groups.
class Team {
 public:
  // A rank for each entry. See Member for the window.
  explicit Team(const std::vector<int>& devices, size_t window_bytes = kSmallWindow);

  // The call on each rank, in rank order.
  std::deque<CheckedCall> prepare(const Call& call);
  // As one group, each rank on its own stream 0.
  sennit_status issue(const std::deque<CheckedCall>& calls);
  testing::AssertionResult finish(const std::deque<CheckedCall>& calls);
  testing::AssertionResult runs_correctly(const Call& call);

  std::deque<Gpu> gpus;
  std::deque<Endpoint> ranks;
};

}  // namespace sennit::test
