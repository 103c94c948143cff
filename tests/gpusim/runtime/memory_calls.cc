// The calls that allocate, free and describe memory.
#include <sys/mman.h>
#include <unistd.h>

#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/memory.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

void allocate_into(void** pointer, Allocation::Kind kind, size_t size, Device& device, unsigned host_flags = 0) {
  non_null(pointer) = nullptr;
  if (size == 0) return;
  const AllocationPtr allocation = allocate(kind, size, device);
  allocation->host_flags = host_flags;
  *pointer = allocation->pointer();
}

// Null unless the pointer is the start of one, of one of these kinds.
AllocationPtr allocation_at(const void* pointer, std::initializer_list<Allocation::Kind> kinds) {
  AllocationPtr allocation = find_allocation(address_of(pointer));
  for (const Allocation::Kind kind : kinds) {
    if (allocation && allocation->pointer() == pointer && allocation->kind == kind) return allocation;
  }
  return nullptr;
}

// Every device has host memory mapped, so freeing it waits for them all.
void drain_and_release(const AllocationPtr& allocation) {
  forbid_if_capture_is_strict();
  drain(allocation->is_on_gpu() ? allocation->device : kNoDevice);
  release(allocation);
}

AllocationPtr host_allocation_around(const void* pointer) {
  AllocationPtr allocation = find_allocation(address_of(pointer));
  require(allocation && allocation->is_host(), "the memory is neither pinned nor registered");
  return allocation;
}

bool is_mapped_on_host(void* pointer, size_t size) {
  const uint64_t address = address_of(pointer);
  const uint64_t lead = address % getpagesize();
  return !is_device_address(address) && address + size > address &&
         msync(reinterpret_cast<void*>(address - lead), lead + size, MS_ASYNC) == 0;
}

StreamPtr find_uncaptured_stream(cudaStream_t handle) {
  StreamPtr stream = find_stream(handle);
  require(!stream->captured.capture, "graphs have no memory nodes here", cudaErrorNotSupported);
  return stream;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return call([&] {
    forbid_if_capture_is_strict();
    allocate_into(devPtr, Allocation::kDevice, size, current_device());
  });
}

cudaError_t cudaMallocManaged(void** devPtr, size_t size, unsigned flags) {
  return call([&] {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, "unknown flags");
    forbid_if_capture_is_strict();
    allocate_into(devPtr, Allocation::kManaged, size, current_device());
  });
}

cudaError_t cudaFree(void* devPtr) {
  return call([&] {
    if (!devPtr) return;
    const auto allocation = allocation_at(devPtr, {Allocation::kDevice, Allocation::kPool, Allocation::kManaged});
    require(allocation != nullptr, "the pointer is not the start of a live device allocation");
    drain_and_release(allocation);
  });
}

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
  return call(
      [&] { allocate_into(devPtr, Allocation::kPool, size, device_at(find_uncaptured_stream(hStream)->device)); });
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return call([&] {
    if (!devPtr) return;
    const auto allocation = allocation_at(devPtr, {Allocation::kDevice, Allocation::kPool});
    require(allocation != nullptr, "the pointer is not the start of a live device allocation");
    const auto body = [allocation] {
      const std::lock_guard lock(runtime_lock());
      release(allocation);
    };
    submit(*find_uncaptured_stream(hStream), {.kind = Work::kHousekeeping, .body = body});
  });
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned flags) {
  return call([&] {
    require((flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined)) == 0,
            "unknown flags");
    forbid_if_capture_is_strict();
    allocate_into(pHost, Allocation::kPinned, size, current_device(), flags);
  });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) { return cudaHostAlloc(ptr, size, cudaHostAllocDefault); }

cudaError_t cudaFreeHost(void* ptr) {
  return call([&] {
    if (!ptr) return;
    const auto allocation = allocation_at(ptr, {Allocation::kPinned});
    require(allocation != nullptr, "the pointer is not the start of a live pinned allocation");
    drain_and_release(allocation);
  });
}

cudaError_t cudaHostRegister(void* ptr, size_t size, unsigned flags) {
  return call([&] {
    require((flags & (cudaHostRegisterIoMemory | cudaHostRegisterReadOnly)) == 0,
            "only ordinary memory can be registered", cudaErrorNotSupported);
    require((flags & ~(cudaHostRegisterPortable | cudaHostRegisterMapped)) == 0, "unknown flags");
    require(is_mapped_on_host(ptr, size), "the range is empty, or not all host memory");
    forbid_if_capture_is_strict();
    register_host_range(ptr, size)->host_flags = flags;
  });
}

cudaError_t cudaHostUnregister(void* ptr) {
  return call([&] {
    const auto allocation = allocation_at(ptr, {Allocation::kRegistered});
    require(allocation != nullptr, "no registered range starts there", cudaErrorHostMemoryNotRegistered);
    drain_and_release(allocation);
  });
}

cudaError_t cudaHostGetDevicePointer(void** pDevice, void* pHost, unsigned flags) {
  return call([&] {
    require(flags == 0, "the flags must be 0");
    host_allocation_around(pHost);
    non_null(pDevice) = pHost;
  });
}

cudaError_t cudaHostGetFlags(unsigned* pFlags, void* pHost) {
  return call([&] { non_null(pFlags) = host_allocation_around(pHost)->host_flags | cudaHostAllocMapped; });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call([&] {
    if (free) *free = settings().memory_bytes - current_device().used_bytes;
    if (total) *total = settings().memory_bytes;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return call([&] {
    cudaPointerAttributes& result = non_null(attributes);
    result = {};
    const AllocationPtr allocation = find_allocation(address_of(ptr));
    if (!allocation) {
      result.type = cudaMemoryTypeUnregistered;
      result.device = cudaInvalidDeviceId;
      return;
    }
    result.type = allocation->is_on_gpu() ? cudaMemoryTypeDevice
                  : allocation->is_host() ? cudaMemoryTypeHost
                                          : cudaMemoryTypeManaged;
    result.device = allocation->device;
    if (!why_unreachable(*allocation, current_device())) result.devicePointer = const_cast<void*>(ptr);
    if (!allocation->is_on_gpu()) result.hostPointer = const_cast<void*>(ptr);
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
