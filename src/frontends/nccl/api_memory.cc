// Allocation and registration.
#include "declarations.h"
#include "group.h"

namespace sennit::nccl {
namespace {

Result deregister(const char* function, Communicator* comm, const void* handle) {
  return guarded(function, [&] {
    if (handle != nullptr) Communicator::find(comm)->remove_window(handle);
  });
}

}  // namespace

Result ncclMemAlloc(void** pointer, size_t bytes) {
  return guarded(__func__, [&] {
    const sennit_status status = sennit_cuda_mem_alloc(pointer, bytes);
    if (status == SENNIT_ERROR_UNSUPPORTED) fail(kCudaError, failure_of(status).text);
    check(status);
  });
}

Result ncclMemFree(void* pointer) {
  return guarded(__func__, [&] { check(sennit_cuda_mem_free(pointer)); });
}

// It is local, and peers can use only memory that they have mapped together. So the buffer is merely noted.
Result ncclCommRegister(Communicator* comm, void* pointer, size_t /*bytes*/, void** handle) {
  return guarded(__func__, [&] {
    require(handle, "handle") = nullptr;
    *handle = Communicator::find(comm)->add_window({pointer, nullptr});
  });
}

// Always blocking, since PyTorch takes no result but success from it. No flag changes what Sennit does.
Result ncclCommWindowRegister(Communicator* comm, void* pointer, size_t bytes, Window** window, int /*flags*/) {
  return Group::enclose(__func__, [&](Group& group) {
    require(window, "win") = nullptr;
    const auto subject = Communicator::find(comm);
    group.add({subject, nullptr, nullptr, true, [=] {
                 sennit_window shared = nullptr;
                 check(sennit_window_register(subject->inner(), pointer, bytes, &shared));
                 *window = subject->add_window({pointer, shared});
               }});
  });
}

Result ncclCommDeregister(Communicator* comm, void* handle) { return deregister(__func__, comm, handle); }
Result ncclCommWindowDeregister(Communicator* comm, Window* window) { return deregister(__func__, comm, window); }

Result ncclWinGetUserPtr(Communicator* comm, Window* window, void** pointer) {
  return guarded(__func__, [&] { require(pointer, "outUserPtr") = Communicator::find(comm)->window(window).pointer; });
}

}  // namespace sennit::nccl
