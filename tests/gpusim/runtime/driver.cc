// The few calls of the driver API that programs fetch through the runtime.
#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/memory.h"

namespace gpusim::runtime {
namespace {

// The two APIs number these errors alike, but the driver's do not become the runtime's last error.
CUresult driver_call(const std::function<void()>& body, const char* name = __builtin_FUNCTION()) {
  const cudaError_t last_error = calling_thread().last_error;
  const cudaError_t status = inquiry(body, name);
  calling_thread().last_error = last_error;
  return static_cast<CUresult>(status);
}

template <class T>
void store(void* data, T value) {
  require(data != nullptr, "a pointer argument is null");
  std::memcpy(data, &value, sizeof value);
}

// Without an allocation, stores the attribute's empty value.
void read_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr address, const Allocation* found) {
  const auto is = [&](Allocation::Kind kind) { return found && found->kind == kind; };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return store<unsigned>(data, !found ? 0 : found->is_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store<CUdeviceptr>(data, found && !why_unreachable(*found, current_device()) ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return store<uint64_t>(data, found && !found->is_on_gpu() ? address : 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return store<const void*>(data, found && !is(Allocation::kPool) ? &device_at(found->device) : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return store<const void*>(data, is(Allocation::kPool) ? &device_at(found->device) : nullptr);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return store<uint64_t>(data, found ? found->id : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store<int>(data, found ? found->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return store<CUdeviceptr>(data, found ? found->begin : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return store<size_t>(data, found ? found->size : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return store<unsigned>(data, is(Allocation::kManaged));
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return store<unsigned>(data, is(Allocation::kDevice));
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return store<unsigned>(data, found != nullptr);
    default:
      refuse(cudaErrorNotSupported, "the simulator does not have this attribute");
  }
}

CUresult get_pointer_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_call([&] {
    const AllocationPtr allocation = find_allocation(address);
    require(allocation != nullptr, "CUDA does not know the pointer");
    read_attribute(data, attribute, address, allocation.get());
  });
}

CUresult get_pointer_attributes(unsigned count, CUpointer_attribute* attributes, void** data, CUdeviceptr address) {
  return driver_call([&] {
    require(attributes && data, "a pointer argument is null");
    const AllocationPtr allocation = find_allocation(address);
    for (unsigned i = 0; i < count; ++i) read_attribute(data[i], attributes[i], address, allocation.get());
  });
}

CUresult get_address_range(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  return driver_call([&] {
    require(calling_thread().has_context, "the thread has no context", cudaErrorDeviceUninitialized);
    const AllocationPtr allocation = find_allocation(address);
    require(allocation != nullptr, "CUDA does not know the pointer", cudaErrorSymbolNotFound);  // CUDA_ERROR_NOT_FOUND
    if (base) *base = allocation->begin;
    if (size) *size = allocation->size;
  });
}

// A device has one context, whose handle is the device's address.
CUresult get_context(CUcontext* context) {
  return driver_call([&] {
    non_null(context) = calling_thread().has_context ? reinterpret_cast<CUcontext>(&current_device()) : nullptr;
  });
}

CUresult set_context(CUcontext context) {
  return driver_call([&] {
    const auto found = std::find_if(devices().begin(), devices().end(),
                                    [&](Device& device) { return reinterpret_cast<CUcontext>(&device) == context; });
    require(!context || found != devices().end(), "there is no such context", cudaErrorDeviceUninitialized);
    calling_thread().has_context = context != nullptr;
    calling_thread().device = context ? found->ordinal : 0;
  });
}

void* entry_point(std::string_view name) {
  if (name == "cuCtxGetCurrent") return reinterpret_cast<void*>(&get_context);
  if (name == "cuCtxSetCurrent") return reinterpret_cast<void*>(&set_context);
  if (name == "cuMemGetAddressRange") return reinterpret_cast<void*>(&get_address_range);
  if (name == "cuPointerGetAttribute") return reinterpret_cast<void*>(&get_pointer_attribute);
  if (name == "cuPointerGetAttributes") return reinterpret_cast<void*>(&get_pointer_attributes);
  return nullptr;
}

}  // namespace

extern "C" {

// An unknown name is no error: it gives a null pointer.
cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned cudaVersion,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* driverStatus) {
  return inquiry([&] {
    require(cudaVersion <= CUDART_VERSION, "the version is newer than the driver");
    non_null(funcPtr) = entry_point(&non_null(symbol));
    if (driverStatus) *driverStatus = *funcPtr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** funcPtr, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* driverStatus) {
  return cudaGetDriverEntryPointByVersion(symbol, funcPtr, CUDART_VERSION, flags, driverStatus);
}

}  // extern "C"
}  // namespace gpusim::runtime
