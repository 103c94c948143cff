#include "errors.h"

#include <cstdio>
#include <cstring>
#include <mutex>

#include "declarations.h"

namespace sennit::nccl {
namespace {

// One for the process, as in NCCL: PyTorch asks from another thread than the one that failed.
std::mutex last_error_mutex;
char last_error[1536];

// Only NCCL's oldest codes, since CuPy cannot name later ones.
Result result_of(sennit_status status) {
  switch (status) {
    case SENNIT_ERROR_DEVICE:
      return kCudaError;
    case SENNIT_ERROR_SYSTEM:
      return kSystemError;
    case SENNIT_ERROR_INVALID_ARGUMENT:
      return kInvalidArgument;
    case SENNIT_ERROR_INVALID_USAGE:
    case SENNIT_ERROR_MISMATCH:
    case SENNIT_ERROR_UNSUPPORTED:
      return kInvalidUsage;
    case SENNIT_ERROR_REMOTE:
    case SENNIT_ERROR_TIMEOUT:
    case SENNIT_ERROR_ABORTED:
      return kRemoteError;
    default:
      return kInternalError;
  }
}

}  // namespace

// Without the name of Sennit's function, which the program never called.
Failure failure_of(sennit_status status) {
  std::string text = sennit_last_error();
  if (const size_t colon = text.find(": "); text.starts_with("sennit_") && colon != std::string::npos) {
    text.erase(0, colon + 2);
  }
  return {result_of(status), std::move(text)};
}

Failure current_failure() noexcept {
  try {
    throw;
  } catch (Failure& failure) {
    return std::move(failure);
  } catch (...) {
    return {kSystemError, "out of memory"};  // short enough to need none
  }
}

Result report(const char* function, const Failure& failure) noexcept {
  char text[sizeof last_error];
  std::snprintf(text, sizeof text, "%s: %s", function, failure.text.c_str());
  {
    const std::lock_guard lock(last_error_mutex);
    if (std::strcmp(text, last_error) == 0) return failure.result;
    std::memcpy(last_error, text, std::strlen(text) + 1);
  }
  sennit_log(SENNIT_LOG_WARN, text);
  return failure.result;
}

const char* ncclGetErrorString(Result result) {
  constexpr const char* kTexts[] = {"no error",
                                    "CUDA failed (Sennit's log says how)",
                                    "the system refused a resource (Sennit's log says which)",
                                    "internal error in Sennit",
                                    "invalid argument (Sennit's log says which)",
                                    "invalid usage, or not supported (Sennit's log says what)",
                                    "a rank died, left, aborted or timed out (Sennit's log says which)",
                                    "in progress"};
  return result >= kSuccess && result <= kInProgress ? kTexts[result] : "unknown result code";
}

const char* ncclGetLastError(Communicator* /*comm*/) {
  thread_local char copy[sizeof last_error];
  const std::lock_guard lock(last_error_mutex);
  return static_cast<char*>(std::memcpy(copy, last_error, sizeof copy));
}

}  // namespace sennit::nccl
