// A GPU as a test's device. Threads may share a GPU while their kernels wait for each other, so nothing here waits for
// the whole GPU: memory is pooled and never freed, and streams do not block.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <vector>

#include "cuda/support/job.h"
#include "support/device.h"

namespace sennit::test {

// Throws, and so fails the test.
void check_cuda(cudaError_t result, const char* call);
#define CUDA(call) sennit::test::check_cuda(call, #call)

class Gpu final : public Device {
 public:
  // Leaves the device current, as do all that touch CUDA.
  explicit Gpu(int device = assigned_gpu());
  Gpu(const Gpu&) = delete;
  ~Gpu() override;

  const int ordinal;

  std::shared_ptr<std::byte> allocate(size_t bytes, Memory kind) override;
  // These two wait for stream 0.
  void upload(std::byte* to, const std::byte* from, size_t bytes) override;
  void download(std::byte* to, const std::byte* from, size_t bytes) override;

  cudaStream_t native(int index = 0);
  sennit_stream stream(int index) override { return sennit_cuda_stream(native(index)); }
  sennit_status synchronize() override;

  void watch(sennit_comm comm) override { watched_.push_back(comm); }
  void unwatch(sennit_comm comm) override { std::erase(watched_, comm); }
  bool shares_windows() const override;

 private:
  void copy(void* to, const void* from, size_t bytes);

  std::array<cudaStream_t, kStreams> streams_ = {};
  std::vector<sennit_comm> watched_;
};

}  // namespace sennit::test
