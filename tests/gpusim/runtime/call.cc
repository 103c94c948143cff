#include "gpusim/runtime/call.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <utility>

#include "gpusim/runtime/device.h"
#include "gpusim/runtime/scheduler.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

std::atomic<cudaError_t> first_fault = cudaSuccess;
std::atomic<bool> stop_flag = false;
bool forked = false;
std::optional<Refusal> unavailable;  // why no call can succeed

void shut_down() {
  if (forked) return;
  const std::lock_guard lock(runtime_lock());
  unavailable = Refusal{cudaErrorCudartUnloading, "the process is exiting"};
  stop_flag = true;
  wait_for_kernels_to_stop();
}

void start_once() {
  static bool started = false;
  if (std::exchange(started, true)) return;
  try {
    read_settings();
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "gpusim: %s\n", error.what());
    unavailable = Refusal{cudaErrorInitializationError, "a setting is wrong"};
    return;
  }
  if (!settings().has_driver) {
    unavailable = Refusal{cudaErrorInsufficientDriver, "GPUSIM_DRIVER is none"};
  } else if (settings().visible_gpus.empty()) {
    unavailable = Refusal{cudaErrorNoDevice, "GPUSIM_DEVICES and CUDA_VISIBLE_DEVICES leave no GPU"};
  } else {
    create_devices();
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    std::atexit(shut_down);
  }
}

}  // namespace

std::mutex& runtime_lock() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

gpusim_counters& counters() {
  static gpusim_counters counts;
  return counts;
}

ThreadState& calling_thread() {
  thread_local ThreadState state;
  return state;
}

uint64_t calling_thread_serial() {
  static std::atomic<uint64_t> threads = 0;
  thread_local const uint64_t serial = ++threads;
  return serial;
}

void refuse(cudaError_t code, const char* reason) { throw Refusal{code, reason}; }

cudaError_t run_call(const std::function<void()>& body, Needs needs, const char* name) {
  try {
    require(!forked, "the process was forked after its parent's first CUDA call", cudaErrorInitializationError);
    require(!calling_thread().is_in_host_function, "a host function may not call CUDA", cudaErrorNotPermitted);
    const std::lock_guard lock(runtime_lock());
    start_once();
    if (unavailable) refuse(unavailable->code, unavailable->reason);
    if (needs == Needs::kWorkingGpu) {
      require(sticky_error() == cudaSuccess, "earlier work faulted", sticky_error());
      calling_thread().has_context = true;
    }
    body();
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    if (settings().logs_refusals) {
      std::fprintf(stderr, "gpusim: %s gives %s: %s.\n", name, cudaGetErrorName(refusal.code), refusal.reason);
    }
    return calling_thread().last_error = refusal.code;
  } catch (const std::bad_alloc&) {
    return calling_thread().last_error = cudaErrorMemoryAllocation;
  }
}

void report_fault(cudaError_t code, const char* text) {
  cudaError_t none = cudaSuccess;
  if (!first_fault.compare_exchange_strong(none, code)) return;
  std::fprintf(stderr, "gpusim: %s: %s\n", cudaGetErrorName(code), text);
  stop_flag = true;
}

cudaError_t sticky_error() { return first_fault; }
const std::atomic<bool>& stopping() { return stop_flag; }
bool is_forked_child() { return forked; }

extern "C" {

cudaError_t cudaPeekAtLastError() { return calling_thread().last_error; }

// A fault becomes the last error at the first call that meets it, and cannot be cleared.
cudaError_t cudaGetLastError() {
  cudaError_t& last = calling_thread().last_error;
  return last == sticky_error() ? last : std::exchange(last, cudaSuccess);
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  if (!runtimeVersion) return calling_thread().last_error = cudaErrorInvalidValue;
  *runtimeVersion = CUDART_VERSION;
  return cudaSuccess;
}

// Succeeds without a driver, whose version is then 0.
cudaError_t cudaDriverGetVersion(int* driverVersion) {
  if (!driverVersion) return calling_thread().last_error = cudaErrorInvalidValue;
  if (!forked) {
    const std::lock_guard lock(runtime_lock());
    start_once();
  }
  *driverVersion = settings().has_driver ? CUDART_VERSION : 0;
  return cudaSuccess;
}

void gpusim_get_counters(gpusim_counters* counters) {
  std::unique_lock lock(runtime_lock(), std::defer_lock);
  if (!forked) lock.lock();
  *counters = runtime::counters();
}

}  // extern "C"
}  // namespace gpusim::runtime
