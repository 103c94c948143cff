// Runs NCCL programs on simulated GPUs.
#pragma once

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>

#include "frontends/nccl/declarations.h"
#include "frontends/nccl/translation.h"
#include "support/launch.h"
#include "support/process.h"

#define ASSERT_NCCL(call) ASSERT_EQ(call, kSuccess) << ncclGetLastError(nullptr)
#define EXPECT_REFUSED(call, result, words) \
  EXPECT_EQ(call, result);                  \
  EXPECT_THAT(ncclGetLastError(nullptr), testing::HasSubstr(words))

namespace sennit::nccl {

using test::Rank;
using Ints = std::vector<int>;

constexpr DataType kInt{2};
constexpr Op kSum{0};

// A process and a GPU for each rank.
inline void run(int ranks, const test::RankBody& body, const Variables& variables = {}) {
  test::run_processes(ranks, [&](Rank& rank) {
    setenv("GPUSIM_DEVICES", "4", 1);
    setenv("SENNIT_CUDA_MEMORY", "2", 1);
    setenv("SENNIT_RECORDER_DIR", "none", 1);
    setenv("NCCL_CONF_FILE", "/dev/null", 1);
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    cudaSetDevice(rank.index);
    body(rank);
  });
}

// Rank 0's. Collective.
inline UniqueId shared_id(Rank& rank) {
  UniqueId own{};
  EXPECT_EQ(rank.index == 0 ? ncclGetUniqueId(&own) : kSuccess, kSuccess);
  std::vector<UniqueId> all(rank.size);
  rank.all_gather(&own, all.data(), sizeof own);
  return all[0];
}

// Polls until the communicator is no longer in progress.
inline Result settled(Communicator* comm) {
  Result state = kInProgress;
  test::wait_until([&] { return ncclCommGetAsyncError(comm, &state) != kSuccess || state != kInProgress; });
  return state;
}

inline Communicator* join(Rank& rank, Config config = {}) {
  Communicator* comm = nullptr;
  EXPECT_EQ(ncclCommInitRankConfig(&comm, rank.size, shared_id(rank), rank.index, &config),
            config.blocking == 0 ? kInProgress : kSuccess);
  EXPECT_EQ(settled(comm), kSuccess) << ncclGetLastError(nullptr);
  return comm;
}

inline std::pair<int, int> place_in(Communicator* comm) {
  std::pair place{-1, -1};
  ncclCommUserRank(comm, &place.first);
  ncclCommCount(comm, &place.second);
  return place;
}

// On the current GPU. It is never freed, since that would wait for kernels.
class Buffer {
 public:
  explicit Buffer(const Ints& values) : count_(values.size()) {
    EXPECT_EQ(ncclMemAlloc(&memory_, bytes()), kSuccess);
    write(values);
  }
  operator void*() const { return memory_; }
  size_t bytes() const { return count_ * sizeof(int); }

  void write(const Ints& values) const {
    EXPECT_EQ(cudaMemcpy(memory_, values.data(), bytes(), cudaMemcpyHostToDevice), cudaSuccess);
  }
  // After all of the current GPU's work.
  Ints read() const {
    Ints values(count_);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(values.data(), memory_, bytes(), cudaMemcpyDeviceToHost), cudaSuccess);
    return values;
  }

 private:
  size_t count_;
  void* memory_ = nullptr;
};

// Collective.
inline int sum_over(Communicator* comm, int value) {
  const Buffer buffer({value});
  EXPECT_EQ(ncclAllReduce(buffer, buffer, 1, kInt, kSum, comm, nullptr), kSuccess) << ncclGetLastError(nullptr);
  return buffer.read()[0];
}

}  // namespace sennit::nccl
