// Where exceptions become statuses.
#pragma once

#include "base/error.h"
#include "base/process.h"

namespace sennit {

// Makes the error this thread's last, headed by `function` if that is not null, and returns its status.
sennit_status report(const char* function, const Error& error) noexcept;
// Likewise for the exception being handled.
sennit_status report_current(const char* function) noexcept;

// For a body that reaches no cancellation point.
template <class Body>
[[gnu::always_inline]] inline sennit_status catching(const char* function, const Body& body) {
  try {
    body();
    return SENNIT_SUCCESS;
  } catch (...) {
    return report_current(function);
  }
}

template <class Body>
sennit_status guarded(const char* function, const Body& body) {
  const CancellationDisabled uncancellable;
  return catching(function, body);
}

// Returns `*pointer`, which the caller named `name`.
template <class T>
T& require(T* pointer, const char* name) {
  if (pointer == nullptr) fail(SENNIT_ERROR_INVALID_ARGUMENT, "`{}` is null. Pass a valid pointer.", name);
  return *pointer;
}

}  // namespace sennit
