#include "bench/gpu.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <climits>
#include <cstdlib>

#include "failure.h"

namespace sennit::command {
namespace {

// The library's CUDA module, which lies beside it. The loader finds the runtime for it by soname, and a lookup in the
// module reaches that runtime, so the benchmark and the library cannot end up with two.
void* load_cuda_module() {
  Dl_info library{};
  const char* name = dladdr(dlsym(RTLD_DEFAULT, "sennit_version"), &library) != 0 ? library.dli_fname : "";
  char resolved[PATH_MAX];
  const std::string path = realpath(name, resolved) != nullptr ? resolved : name;
  void* module = dlopen((path.substr(0, path.rfind('/') + 1) + "libsennit_cuda.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module != nullptr) return module;
  throw Failure(kExitFailure, fmt::format("{}. Install Sennit's CUDA module and the CUDA runtime", dlerror()));
}

void* find_cuda_function(const char* name) {
  static void* const module = load_cuda_module();
  if (void* function = dlsym(module, name)) return function;
  throw Failure(kExitFailure, fmt::format("the CUDA runtime has no {}. Install a later one", name));
}

// In two steps, because the header renames some functions to their current versions.
#define SENNIT_TEXT_OF(name) #name
#define SENNIT_CUDA(name)                                                                                        \
  ([] {                                                                                                          \
    static auto* const function = reinterpret_cast<decltype(&(name))>(find_cuda_function(SENNIT_TEXT_OF(name))); \
    return function;                                                                                             \
  }())

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int device) : device_(device) {
    select();
    check(SENNIT_CUDA(cudaStreamCreateWithFlags)(&stream_, cudaStreamNonBlocking), "create a stream");
    stream_owner_ = Handle(stream_, SENNIT_CUDA(cudaStreamDestroy));
  }

  int device() const override { return device_; }
  std::string name() const override {
    cudaDeviceProp properties{};
    check(SENNIT_CUDA(cudaGetDeviceProperties)(&properties, device_), "read the properties");
    return properties.name;
  }
  std::string bus_id() const override {
    char id[32] = {};
    check(SENNIT_CUDA(cudaDeviceGetPCIBusId)(id, sizeof id, device_), "read the bus id");
    return id;
  }
  void* stream() const override { return stream_; }
  void synchronize() const override { check(SENNIT_CUDA(cudaStreamSynchronize)(stream_), "finish the queued work"); }

  Handle allocate(size_t bytes) const override {
    select();
    void* memory = nullptr;
    const cudaError_t result = SENNIT_CUDA(cudaMalloc)(&memory, bytes);
    if (result == cudaErrorMemoryAllocation) return nullptr;
    check(result, "allocate");
    return {memory, SENNIT_CUDA(cudaFree)};
  }
  void copy(void* to, const void* from, size_t bytes) const override {
    select();
    check(SENNIT_CUDA(cudaMemcpyAsync)(to, from, bytes, cudaMemcpyDefault, stream_), "copy");
    synchronize();
  }

  void begin_capture() const override {
    select();
    check(SENNIT_CUDA(cudaStreamBeginCapture)(stream_, cudaStreamCaptureModeRelaxed), "begin a capture");
  }
  Handle end_capture() const override {
    select();
    cudaGraph_t graph = nullptr;
    check(SENNIT_CUDA(cudaStreamEndCapture)(stream_, &graph), "end a capture");
    const Handle owner(graph, SENNIT_CUDA(cudaGraphDestroy));
    cudaGraphExec_t executable = nullptr;
    check(SENNIT_CUDA(cudaGraphInstantiateWithFlags)(&executable, graph, 0), "instantiate a graph");
    return {executable, SENNIT_CUDA(cudaGraphExecDestroy)};
  }
  void launch(const Handle& graph) const override {
    select();
    check(SENNIT_CUDA(cudaGraphLaunch)(static_cast<cudaGraphExec_t>(graph.get()), stream_), "launch a graph");
  }

 private:
  void select() const { check(SENNIT_CUDA(cudaSetDevice)(device_), "start"); }
  void check(cudaError_t result, const char* action) const {
    if (result == cudaSuccess) return;
    throw Failure(kExitFailure, fmt::format("CUDA could not {} on GPU {}: {}. Check it with nvidia-smi.", action,
                                            device_, SENNIT_CUDA(cudaGetErrorString)(result)));
  }

  int device_;
  cudaStream_t stream_ = nullptr;
  Handle stream_owner_;
};

}  // namespace

GpuSurvey survey_gpus() {
  try {
    int count = 0;
    const cudaError_t result = SENNIT_CUDA(cudaGetDeviceCount)(&count);
    if (result == cudaSuccess && count > 0) return {count, ""};
    int driver = 0;
    SENNIT_CUDA(cudaDriverGetVersion)(&driver);
    const char* cause = SENNIT_CUDA(cudaGetErrorString)(result == cudaSuccess ? cudaErrorNoDevice : result);
    return {0, fmt::format("{}. Check the NVIDIA driver and CUDA_VISIBLE_DEVICES",
                           driver == 0 ? "no driver was found" : cause)};
  } catch (const Failure& failure) {
    return {0, failure.what()};
  }
}

std::unique_ptr<Gpu> Gpu::open(int device) { return std::make_unique<CudaGpu>(device); }

}  // namespace sennit::command
