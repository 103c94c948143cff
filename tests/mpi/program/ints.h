// An array of ints on the host or on a GPU. The first one on a GPU loads the CUDA driver, long after MPI_Init.
#pragma once

#include <vector>

namespace sennit::test {

enum class Where { kHost, kGpu, kGpuPool };

class Ints {
 public:
  Ints(std::vector<int> values, Where where);
  ~Ints();
  Ints(const Ints&) = delete;
  Ints& operator=(const Ints&) = delete;

  int* data() { return gpu_ != nullptr ? gpu_ : host_.data(); }
  const std::vector<int>& read();

 private:
  std::vector<int> host_;
  int* gpu_ = nullptr;
};

// Whether the calling thread has a CUDA context. Ints leaves it none.
bool has_cuda_context();

}  // namespace sennit::test
