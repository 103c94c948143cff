// The C API: memory, and windows on it.
#include "runtime/arguments.h"
#include "runtime/boundary.h"
#include "runtime/cuda/attach.h"
#include "runtime/cuda/roster.h"
#include "runtime/forming.h"
#include "runtime/group.h"
#include "transport/shm/arena.h"

using namespace sennit;

sennit_status sennit_mem_alloc(void** pointer, size_t bytes) {
  return guarded(__func__, [&] {
    require(pointer, "pointer") = nullptr;
    if (bytes != 0) *pointer = shm::Arena::of_this_process().allocate(bytes);
  });
}

sennit_status sennit_mem_free(void* pointer) {
  return guarded(__func__, [&] {
    if (pointer != nullptr) shm::Arena::of_this_process().free(static_cast<std::byte*>(pointer));
  });
}

sennit_status sennit_cuda_current_device(int* device) {
  return guarded(__func__, [&] {
    require(device, "device");
    gpu::driver().device_count();  // it explains a missing driver or GPU
    *device = gpu::driver().current_device();
  });
}

sennit_status sennit_cuda_mem_alloc(void** pointer, size_t bytes) {
  return guarded(__func__, [&] {
    require(pointer, "pointer") = nullptr;
    gpu::driver().device_count();
    if (bytes != 0) *pointer = gpu::driver().allocate(bytes);
  });
}

sennit_status sennit_cuda_mem_free(void* pointer) {
  return guarded(__func__, [&] {
    if (pointer == nullptr) return;
    const int device = gpu::device_holding(pointer);
    if (device < 0) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "{} is not GPU memory. Pass what sennit_cuda_mem_alloc gave, once.", pointer);
    }
    const gpu::OnDevice on_device(device);
    gpu::driver().free(pointer);
  });
}

sennit_status sennit_window_register(sennit_comm comm, void* pointer, size_t bytes, sennit_window* window) {
  return guarded(__func__, [&] {
    require(window, "window") = nullptr;
    const auto owner = Communicator::from(comm);
    const std::byte* start = checked_buffer("window's", pointer, bytes, 1);
    shm::Arena::of_this_process().check_range(start, bytes);
    run_or_defer({owner.get(), [=] { *window = register_window(*Entered(owner.get()), start, bytes); }});
  });
}

sennit_status sennit_window_deregister(sennit_comm comm, sennit_window window) {
  return guarded(__func__, [&] {
    if (window != nullptr && (comm == nullptr || !is_null_or_inherited(comm))) {
      Communicator::from(comm)->windows.remove(window);
    }
  });
}
