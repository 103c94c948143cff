// Ranks of this process on GPUs, with buffers whose sum is known.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <vector>

#include "sennit/sennit.h"

namespace sennit::benchmark {

// Each throws the cause of a failure.
void check(cudaError_t result);
void check_sennit(sennit_status status);

class Rig {
 public:
  // Its ranks share the stream. Their buffers lie side by side, so that one copy can move them all.
  struct Gpu {
    int device;
    cudaStream_t stream;
    float* inputs;
    float* outputs;
  };
  struct Rank {
    const float* input;
    float* output;
    cudaStream_t stream;
    sennit_comm comm;
  };

  // On the first `gpus` devices, for calls of up to `most_bytes`.
  Rig(int gpus, int ranks_on_each, size_t most_bytes);

  const std::vector<Gpu>& gpus() const { return gpus_; }
  const std::vector<Rank>& ranks() const { return ranks_; }
  size_t count() const { return count_; }

  // Lays out and fills the inputs for calls of this size.
  void resize(size_t bytes);
  // Sennit's float32 sum, for all ranks in one group.
  void all_reduce() const;
  void synchronize() const;
  void require_success() const;

  // Spoils the outputs, runs `sum`, and counts the elements that are not the sum of the inputs.
  size_t count_wrong(const std::function<void()>& sum) const;

 private:
  const Gpu& gpu_of(size_t rank) const { return gpus_[rank / ranks_on_each_]; }

  size_t ranks_on_each_;
  size_t count_ = 0;
  std::vector<Gpu> gpus_;
  std::vector<Rank> ranks_;
  std::vector<std::shared_ptr<void>> owned_;
};

// The largest of `sizes` for which a rig's buffers leave half of each GPU's free memory.
size_t largest_that_fits(const std::vector<size_t>& sizes, int gpus, int ranks_on_each);

}  // namespace sennit::benchmark
