// gpu::Driver over the CUDA runtime.
#include "protocol/gpu/driver.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "kernels/cuda/kernels.h"

// Null in runtimes before 12.8.
extern "C" [[gnu::weak]] cudaError_t cudaStreamGetDevice(cudaStream_t, int*);  // NOLINT(readability-*)

namespace sennit::gpu {
namespace {

// The program shares the runtime's last error, and must not find Sennit's there.
const char* refusal_of(cudaError_t result) {
  if (result == cudaSuccess) return nullptr;
  cudaGetLastError();
  return cudaGetErrorString(result);
}

const char* remedy_for(cudaError_t result) {
  switch (result) {
    case cudaErrorMemoryAllocation:
      return "Free some memory, or lower SENNIT_CUDA_MEMORY.";
    case cudaErrorInvalidResourceHandle:
      return "Pass a live stream of the communicator's GPU.";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "Sennit needs compute capability 7.5 or later, and a driver as new as the CUDA that it was built with.";
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorLaunchFailure:
      return "A kernel of this process has faulted. SENNIT_CHECK_POINTERS=1 shows whether Sennit got a wrong buffer.";
    default:
      return "Check the program's earlier CUDA calls, and the GPU with nvidia-smi.";
  }
}

void check(cudaError_t result, const char* action) {
  if (const char* refusal = refusal_of(result)) {
    throw Error(SENNIT_ERROR_DEVICE,
                std::string("CUDA could not ") + action + ": " + refusal + ". " + remedy_for(result));
  }
}

// A program may free its communicators from an exit handler that runs after the runtime's.
void check_kernels(cudaError_t result) {
  if (result != cudaErrorCudartUnloading) check(result, "finish a kernel");
}

cudaStream_t native(Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }
cudaEvent_t native(Event event) { return reinterpret_cast<cudaEvent_t>(event); }

const void* function_of(Kernel kernel) {
  if (kernel == Kernel::kExecutor) return executor_kernel();
  return kernel == Kernel::kProbe ? probe_kernel() : small_all_reduce_kernel(kernel);
}

// Null if the driver lacks it.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 13000
  refusal_of(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
#else
  refusal_of(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault));
#endif
  return reinterpret_cast<Function*>(function);
}

// A thread without a context reports device 0, but cudaSetDevice(0) would create a context of some hundred MiB there.
// Returns whether it left the thread without one again.
bool drop_context() {
  static auto* const set_context = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  return set_context != nullptr && set_context(nullptr) == CUDA_SUCCESS;
}
bool has_context() {
  static auto* const get_context = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  return get_context == nullptr || get_context(&context) != CUDA_SUCCESS || context != nullptr;
}

class RuntimeDriver final : public Driver {
 public:
  int device_count() override {
    int count = 0;
    const char* refusal = refusal_of(cudaGetDeviceCount(&count));
    if (refusal == nullptr && count > 0) return count;
    throw Error(SENNIT_ERROR_UNSUPPORTED,
                std::string("CUDA finds no GPU: ") + (refusal != nullptr ? refusal : "there is none") +
                    ". Check the NVIDIA driver and CUDA_VISIBLE_DEVICES, or use host memory with SENNIT_BLOCKING.");
  }
  int current_device() override {
    int device = 0;
    check(cudaGetDevice(&device), "tell the current device");
    return device;
  }

  DeviceInfo prepare_device(int device) override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
    for (int kernel = 0; kernel < kKernelCount; ++kernel) {
      cudaFuncAttributes attributes{};
      check(cudaFuncGetAttributes(&attributes, function_of(static_cast<Kernel>(kernel))), "load Sennit's kernels");
    }
    char bus_id[32];
    std::snprintf(bus_id, sizeof bus_id, "%04x:%02x:%02x.0", properties.pciDomainID, properties.pciBusID,
                  properties.pciDeviceID);
    // The kernels' launch bounds promise one block on each multiprocessor.
    DeviceInfo info{properties.name,
                    {},
                    static_cast<uint32_t>(properties.multiProcessorCount),
                    properties.cooperativeLaunch != 0,
                    bus_id,
                    10 * properties.major + properties.minor};
    std::memcpy(info.uuid.data(), &properties.uuid, info.uuid.size());
    return info;
  }

  PointerInfo describe(const void* pointer) override {
    cudaPointerAttributes attributes{};
    if (refusal_of(cudaPointerGetAttributes(&attributes, pointer)) != nullptr) return {};
    if (attributes.type == cudaMemoryTypeUnregistered) return {};
    if (attributes.type == cudaMemoryTypeHost) return {PointerInfo::kPinnedHost};
    PointerInfo info{attributes.type == cudaMemoryTypeManaged ? PointerInfo::kManaged : PointerInfo::kDevice,
                     attributes.device};
    static auto* const get_address_range = driver_function<decltype(cuMemGetAddressRange)>("cuMemGetAddressRange");
    CUdeviceptr base = 0;
    size_t bytes = 0;
    if (get_address_range != nullptr &&
        get_address_range(&base, &bytes, reinterpret_cast<CUdeviceptr>(pointer)) == CUDA_SUCCESS) {
      info.base = base;
      info.bytes = bytes;
    }
    return info;
  }

  Visit enter(int device) override {
    int previous = device;
    refusal_of(cudaGetDevice(&previous));
    if (previous != device && !has_context()) previous = -1;
    if (previous != device) refusal_of(cudaSetDevice(device));
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    refusal_of(cudaThreadExchangeStreamCaptureMode(&mode));
    return {previous, mode};
  }
  void leave(int device, Visit visit) override {
    auto mode = static_cast<cudaStreamCaptureMode>(visit.previous_capture_mode);
    refusal_of(cudaThreadExchangeStreamCaptureMode(&mode));
    if (visit.previous_device == device || (visit.previous_device < 0 && drop_context())) return;
    refusal_of(cudaSetDevice(std::max(visit.previous_device, 0)));
  }
  void stay_on(int device) override {
    enter(device);
    refusal_of(cudaSetDevice(device));
  }

  void* allocate(size_t bytes) override {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "allocate GPU memory");
    return memory;
  }
  uint64_t pin(void* memory, size_t bytes) override {
    check(cudaHostRegister(memory, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable), "pin host memory");
    void* address = nullptr;
    const cudaError_t result = cudaHostGetDevicePointer(&address, memory, 0);
    if (result != cudaSuccess) unpin(memory);
    check(result, "map host memory");
    return reinterpret_cast<uint64_t>(address);
  }
  Attempt<IpcHandle> share(uint64_t allocation) override {
    cudaIpcMemHandle_t handle{};
    Attempt<IpcHandle> attempt{{}, refusal_of(cudaIpcGetMemHandle(&handle, reinterpret_cast<void*>(allocation)))};
    static_assert(sizeof handle == sizeof attempt.value);
    std::memcpy(attempt.value.data(), &handle, sizeof handle);
    return attempt;
  }
  int export_dma_buf(void* memory, size_t bytes) override {
    static auto* const get_handle =
        driver_function<decltype(cuMemGetHandleForAddressRange)>("cuMemGetHandleForAddressRange");
    int descriptor = -1;
    const bool is_exported =
        get_handle != nullptr && get_handle(&descriptor, reinterpret_cast<CUdeviceptr>(memory), bytes,
                                            CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0) == CUDA_SUCCESS;
    return is_exported ? descriptor : -1;
  }
  Attempt<void*> open(const IpcHandle& bytes) override {
    cudaIpcMemHandle_t handle{};
    std::memcpy(&handle, bytes.data(), sizeof handle);
    Attempt<void*> attempt;
    attempt.refusal = refusal_of(cudaIpcOpenMemHandle(&attempt.value, handle, cudaIpcMemLazyEnablePeerAccess));
    return attempt;
  }
  Attempt<bool> enable_peer(int device) override {
    int can_access = 0;
    if (const char* refusal = refusal_of(cudaDeviceCanAccessPeer(&can_access, current_device(), device))) {
      return {false, refusal};
    }
    if (can_access == 0) return {false, "the GPUs have no peer access"};
    const cudaError_t result = cudaDeviceEnablePeerAccess(device, 0);
    const char* refusal = refusal_of(result);
    return {true, result == cudaErrorPeerAccessAlreadyEnabled ? nullptr : refusal};
  }
  Stream create_stream() override {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    return reinterpret_cast<Stream>(stream);
  }
  Event create_event() override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    return reinterpret_cast<Event>(event);
  }

  void free(void* memory) override { refusal_of(cudaFree(memory)); }
  void unpin(void* memory) override { refusal_of(cudaHostUnregister(memory)); }
  void close(void* opened) override { refusal_of(cudaIpcCloseMemHandle(opened)); }
  void destroy_stream(Stream stream) override { refusal_of(cudaStreamDestroy(native(stream))); }
  void destroy_event(Event event) override { refusal_of(cudaEventDestroy(native(event))); }

  void copy(void* to, const void* from, size_t bytes, Stream stream) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native(stream)), "copy memory");
  }
  void clear(void* memory, size_t bytes, Stream stream) override {
    check(cudaMemsetAsync(memory, 0, bytes, native(stream)), "clear memory");
  }
  void launch(Kernel kernel, const Grid& grid, const void* parameter, Stream stream) override {
    void* parameters[] = {const_cast<void*>(parameter)};
    const auto start = grid.cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
    check(start(function_of(kernel), {grid.x, grid.y}, grid.threads, parameters, 0, native(stream)), "launch a kernel");
  }
  void synchronize(Stream stream) override { check(cudaStreamSynchronize(native(stream)), "finish Sennit's set-up"); }

  StreamInfo describe(Stream stream) override {
    cudaStreamCaptureStatus status{};
    unsigned long long id = 0;
    cudaGraph_t graph = nullptr;
    check(cudaStreamGetCaptureInfo(native(stream), &status, &id, &graph), "use the stream");
    if (status == cudaStreamCaptureStatusInvalidated) check(cudaErrorStreamCaptureInvalidated, "use the stream");
    if (status == cudaStreamCaptureStatusActive) return {id, graph};
    check(cudaStreamGetId(native(stream), &id), "use the stream");
    return {id};
  }
  std::optional<int> device_of(Stream stream) override {
    int device = 0;
    if (cudaStreamGetDevice == nullptr || refusal_of(cudaStreamGetDevice(native(stream), &device)) != nullptr)
      return {};
    return device;
  }
  void record(Event event, Stream stream, bool in_graph) override {
    check(cudaEventRecordWithFlags(native(event), native(stream), in_graph ? cudaEventRecordExternal : 0),
          "record an event on the stream");
  }
  void wait(Stream stream, Event event, bool in_graph) override {
    check(cudaStreamWaitEvent(native(stream), native(event), in_graph ? cudaEventWaitExternal : 0),
          "order the stream after an event");
  }
  bool has_happened(Event event) override {
    const cudaError_t result = cudaEventQuery(native(event));
    if (result != cudaErrorNotReady) check_kernels(result);
    return result != cudaErrorNotReady;
  }
  void await(Event event) override { check_kernels(cudaEventSynchronize(native(event))); }
  void tie_to_graph(void* graph, void (*release)(void*), void* data) override {
    cudaUserObject_t object = nullptr;
    check(cudaUserObjectCreate(&object, data, release, 1, cudaUserObjectNoDestructorSync), "create a user object");
    check(cudaGraphRetainUserObject(static_cast<cudaGraph_t>(graph), object, 1, cudaGraphUserObjectMove),
          "tie memory to the graph");
  }
};

}  // namespace
}  // namespace sennit::gpu

extern "C" SENNIT_API sennit::gpu::Driver* sennit_cuda_driver(int version) {
  static sennit::gpu::RuntimeDriver driver;
  return version == SENNIT_VERSION ? &driver : nullptr;
}
