// Device memory shared between processes.
#include <unistd.h>

#include <cstring>

#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/memory.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

constexpr uint64_t kIpcMagic = 0x63'70'69'6d'69'73'75'70;

struct IpcHandle {
  uint64_t magic;
  SharedRange range;
  int64_t gpu;
};
static_assert(sizeof(IpcHandle) <= sizeof(cudaIpcMemHandle_t));

void require_ipc() {
  require(settings().peer_mode != PeerMode::kNoIpc, "GPUSIM_PEER forbids it", cudaErrorNotSupported);
}

AllocationPtr already_open(const IpcHandle& handle) {
  for (const auto& [address, allocation] : allocations()) {
    if (allocation->kind == Allocation::kImported && allocation->import_token == handle.range.token &&
        allocation->device == current_device().ordinal) {
      return allocation;
    }
  }
  return nullptr;
}

}  // namespace

extern "C" {

// A pointer into an allocation gives the handle of all of it.
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* devPtr) {
  return call([&] {
    require_ipc();
    const AllocationPtr allocation = find_allocation(address_of(devPtr));
    require(allocation && allocation->kind == Allocation::kDevice, "only memory from cudaMalloc has a handle");
    const IpcHandle contents = {kIpcMagic, allocation->backing->share(), allocation->gpu};
    non_null(handle) = {};
    std::memcpy(handle->reserved, &contents, sizeof contents);
  });
}

cudaError_t cudaIpcOpenMemHandle(void** devPtr, cudaIpcMemHandle_t handle, unsigned flags) {
  return call([&] {
    void*& pointer = non_null(devPtr);
    require_ipc();
    IpcHandle contents{};
    std::memcpy(&contents, handle.reserved, sizeof contents);
    require(flags == cudaIpcMemLazyEnablePeerAccess, "the flags must be cudaIpcMemLazyEnablePeerAccess");
    require(contents.magic == kIpcMagic, "this is not an IPC handle");
    require(contents.range.process != getpid(), "this process exported the handle", cudaErrorDeviceUninitialized);
    const int gpu = static_cast<int>(contents.gpu);
    require(gpu == current_device().gpu || gpu_reaches(current_device().gpu, gpu), "GPUSIM_PEER forbids it",
            cudaErrorPeerAccessUnsupported);
    forbid_if_capture_is_strict();
    AllocationPtr allocation = already_open(contents);
    if (!allocation) allocation = import_range(contents.range, gpu);
    ++allocation->import_count;
    pointer = allocation->pointer();
  });
}

cudaError_t cudaIpcCloseMemHandle(void* devPtr) {
  return call([&] {
    const AllocationPtr allocation = find_allocation(address_of(devPtr));
    require(allocation && allocation->kind == Allocation::kImported && allocation->pointer() == devPtr &&
                allocation->import_count > 0,
            "the pointer is not an open IPC mapping");
    forbid_if_capture_is_strict();
    if (--allocation->import_count > 0) return;
    drain(allocation->device);
    if (allocation->import_count == 0) release(allocation);  // unless another thread has opened it meanwhile
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
