#include "ints.h"

#include <dlfcn.h>

#include "world.h"

namespace sennit::test {
namespace {

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  ASSERT_NE(driver, nullptr) << dlerror();
  ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...), 0) << name;
}

struct InContext {
  InContext() {
    static void* const context = [] {
      void* primary = nullptr;
      cuda("cuInit", 0U);
      cuda("cuDevicePrimaryCtxRetain", &primary, 0);
      return primary;
    }();
    cuda("cuCtxSetCurrent", context);
  }
  ~InContext() { cuda("cuCtxSetCurrent", nullptr); }
};

}  // namespace

Ints::Ints(std::vector<int> values, Where where) : host_(std::move(values)) {
  if (where == Where::kHost) return;
  const InContext context;
  const size_t bytes = host_.size() * sizeof(int);
  if (where == Where::kGpu) cuda("cuMemAlloc_v2", &gpu_, bytes);
  if (where == Where::kGpuPool) cuda("cuMemAllocAsync", &gpu_, bytes, nullptr);
  cuda("cuMemcpyHtoD_v2", gpu_, host_.data(), bytes);
  cuda("cuStreamSynchronize", nullptr);
}

Ints::~Ints() {
  if (gpu_ == nullptr) return;
  const InContext context;
  cuda("cuMemFree_v2", gpu_);
}

const std::vector<int>& Ints::read() {
  if (gpu_ == nullptr) return host_;
  const InContext context;
  cuda("cuMemcpyDtoH_v2", host_.data(), gpu_, host_.size() * sizeof(int));
  return host_;
}

bool has_cuda_context() {
  void* context = nullptr;
  cuda("cuCtxGetCurrent", &context);
  return context != nullptr;
}

}  // namespace sennit::test
