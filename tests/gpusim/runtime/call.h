// What every call of the runtime shares: starting up, the lock, and errors.
//
// One lock guards all of the runtime's state. A call holds it throughout, except while it waits for a task; a task's
// body runs without it. State is never destroyed, because programs call CUDA from their exit handlers.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "gpusim/gpusim.h"

namespace gpusim::runtime {

std::mutex& runtime_lock();
gpusim_counters& counters();

struct ThreadState {
  int device = 0;
  bool has_context = false;  // cudaSetDevice and any call that needs the GPU give it its device's
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  bool default_stream_is_per_thread = false;
  bool is_in_host_function = false;
};
ThreadState& calling_thread();
// Unlike a thread's id, never reused.
uint64_t calling_thread_serial();

// Thrown to end a call.
struct Refusal {
  cudaError_t code;
  const char* reason;
};
[[noreturn]] void refuse(cudaError_t code, const char* reason);
inline void require(bool condition, const char* reason, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) refuse(code, reason);
}
// The object behind one of the caller's pointers.
template <class T>
T& non_null(T* pointer) {
  require(pointer != nullptr, "a pointer argument is null");
  return *pointer;
}

enum class Needs { kWorkingGpu, kDriver };  // what only needs the driver still works after a fault
cudaError_t run_call(const std::function<void()>& body, Needs needs, const char* name);
// Runs the body of an entry point under the lock, and makes its refusal the result and the thread's last error.
inline cudaError_t call(const std::function<void()>& body, const char* name = __builtin_FUNCTION()) {
  return run_call(body, Needs::kWorkingGpu, name);
}
inline cudaError_t inquiry(const std::function<void()>& body, const char* name = __builtin_FUNCTION()) {
  return run_call(body, Needs::kDriver, name);
}

// Any thread, with or without the lock. The first fault is printed, ends all kernels and fails all later work.
void report_fault(cudaError_t code, const char* text);
cudaError_t sticky_error();
// Set by a fault and by the exit of the process.
const std::atomic<bool>& stopping();
// In the child of a process that had started the runtime, where the lock may be held for ever.
bool is_forked_child();

// The objects that the program holds handles of. A handle is the object's address, so it comes back, as in CUDA.
template <class Handle, class Object>
struct Handles {
  static auto& all() {
    static auto& objects = *new std::map<Handle, std::shared_ptr<Object>>;
    return objects;
  }
  static Handle add(const std::shared_ptr<Object>& object) {
    return all().emplace(reinterpret_cast<Handle>(object.get()), object).first->first;
  }
  static std::shared_ptr<Object> find(Handle handle, cudaError_t otherwise = cudaErrorInvalidResourceHandle) {
    const auto found = all().find(handle);
    require(found != all().end(), "the handle was destroyed or never created", otherwise);
    return found->second;
  }
};

}  // namespace gpusim::runtime
