// A libcuda.so.1 over the GPU simulator, which has only the runtime: the calls of the MPI library and of its tests.
#include <cuda.h>
#include <cuda_runtime_api.h>

namespace {

template <class Function, class... Arguments>
CUresult in_simulator(Function*, const char* name, Arguments... arguments) {
  void* entry = nullptr;
  cudaGetDriverEntryPointByVersion(name, &entry, CUDART_VERSION, cudaEnableDefault, nullptr);
  return reinterpret_cast<Function*>(entry)(arguments...);
}

// The two APIs number these errors alike. Unlike the runtime, the driver makes no context current by itself.
template <class Call>
CUresult in_context(Call call) {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context != nullptr ? static_cast<CUresult>(call()) : CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* pctx) { return in_simulator(cuCtxGetCurrent, __func__, pctx); }
CUresult cuCtxSetCurrent(CUcontext ctx) { return in_simulator(cuCtxSetCurrent, __func__, ctx); }

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes, void** data, CUdeviceptr ptr) {
  return in_simulator(cuPointerGetAttributes, __func__, numAttributes, attributes, data, ptr);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  CUcontext previous = nullptr;
  cuCtxGetCurrent(&previous);
  if (cudaSetDevice(dev) != cudaSuccess) return CUDA_ERROR_INVALID_DEVICE;
  cuCtxGetCurrent(pctx);
  return cuCtxSetCurrent(previous);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return in_context([&] { return cudaMalloc(reinterpret_cast<void**>(dptr), bytesize); });
}

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream hStream) {
  return in_context([&] { return cudaMallocAsync(reinterpret_cast<void**>(dptr), bytesize, hStream); });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return in_context([&] { return cudaFree(reinterpret_cast<void*>(dptr)); });
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return in_context(
      [&] { return cudaMemcpy(dstHost, reinterpret_cast<void*>(srcDevice), ByteCount, cudaMemcpyDeviceToHost); });
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return in_context(
      [&] { return cudaMemcpy(reinterpret_cast<void*>(dstDevice), srcHost, ByteCount, cudaMemcpyHostToDevice); });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return in_context([&] { return cudaStreamSynchronize(hStream); });
}
