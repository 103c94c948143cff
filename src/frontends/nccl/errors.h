// Where Sennit's statuses, and exceptions, become NCCL's results.
#pragma once

#include <pthread.h>
#include <sennit/sennit.h>

#include <string>
#include <type_traits>

#include "types.h"

namespace sennit::nccl {

struct Failure {
  Result result;
  std::string text;
};

template <class Part>
std::string text_of(const Part& part) {
  if constexpr (std::is_convertible_v<Part, std::string>) {
    return part;
  } else {
    return std::to_string(part);
  }
}

template <class... Parts>
[[noreturn]] void fail(Result result, const Parts&... parts) {
  throw Failure{result, (text_of(parts) + ...)};
}

// Of the call that this thread has just made.
Failure failure_of(sennit_status status);

inline void check(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw failure_of(status);
}

// Returns `*pointer`, which the caller named `name`.
template <class T>
T& require(T* pointer, const char* name) {
  if (pointer == nullptr) fail(kInvalidArgument, "`", name, "` is null. Pass a valid pointer.");
  return *pointer;
}

// The exception being handled.
Failure current_failure() noexcept;
// Makes the failure the process's last, logs it unless it was so already, and returns its result.
Result report(const char* function, const Failure& failure) noexcept;

// `body` returns a result, or nothing for success.
template <class Body>
Result guarded(const char* function, const Body& body) noexcept {
  int could_be_cancelled = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &could_be_cancelled);
  Result result = kSuccess;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      result = body();
    }
  } catch (...) {
    result = report(function, current_failure());
  }
  pthread_setcancelstate(could_be_cancelled, nullptr);
  return result;
}

}  // namespace sennit::nccl
