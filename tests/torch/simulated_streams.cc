// Gives a PyTorch that was built without CUDA the streams and events of the simulator. ranks/on_simulator.py adds
// the tensors. A stream's id is its handle.
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <cuda_runtime_api.h>

namespace {

thread_local c10::StreamId current_stream = 0;
std::atomic<int> loans = 0;

void ok(cudaError_t result) { TORCH_CHECK(result == cudaSuccess, cudaGetErrorString(result)); }

cudaStream_t handle_of(const c10::Stream& stream) { return reinterpret_cast<cudaStream_t>(stream.id()); }

class SimulatedStreams final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override {
    int count = 0;
    cudaGetDeviceCount(&count);
    return static_cast<c10::DeviceIndex>(count);
  }
  c10::Device getDevice() const override {
    int device = 0;
    ok(cudaGetDevice(&device));
    return {c10::kCUDA, static_cast<c10::DeviceIndex>(device)};
  }
  void setDevice(c10::Device device) const override { ok(cudaSetDevice(device.index())); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { cudaSetDevice(device.index()); }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }

  c10::Stream getStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::UNSAFE, device, current_stream);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    return c10::Stream(c10::Stream::UNSAFE, stream.device(), std::exchange(current_stream, stream.id()));
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
    cudaStream_t stream = nullptr;
    ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return c10::Stream(c10::Stream::UNSAFE, device, reinterpret_cast<c10::StreamId>(stream));
  }
  void* getStreamNativeHandle(c10::Stream stream) const override { return handle_of(stream); }
  void synchronizeStream(const c10::Stream& stream) const override { ok(cudaStreamSynchronize(handle_of(stream))); }
  void recordDataPtrOnStream(const c10::DataPtr&, const c10::Stream&) const override { ++loans; }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex, c10::EventFlag) const override {
    if (*event == nullptr) ok(cudaEventCreateWithFlags(reinterpret_cast<cudaEvent_t*>(event), cudaEventDisableTiming));
    ok(cudaEventRecord(static_cast<cudaEvent_t>(*event), handle_of(stream)));
  }
  void block(void* event, const c10::Stream& stream) const override {
    ok(cudaStreamWaitEvent(handle_of(stream), static_cast<cudaEvent_t>(event)));
  }
  bool queryEvent(void* event) const override { return cudaEventQuery(static_cast<cudaEvent_t>(event)) == cudaSuccess; }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    cudaEventDestroy(static_cast<cudaEvent_t>(event));
  }
};

C10_REGISTER_GUARD_IMPL(CUDA, SimulatedStreams);

}  // namespace

extern "C" {
C10_EXPORT c10::StreamId* this_threads_stream() { return &current_stream; }
C10_EXPORT int buffers_lent() { return loans; }
}
