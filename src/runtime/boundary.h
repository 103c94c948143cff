// Where exceptions become statuses.
#pragma once

#include <cxxabi.h>

#include "base/error.h"

namespace sennit {

// Makes the error this thread's last, headed by `function` if that is not null, and returns its status.
sennit_status report(const char* function, const Error& error) noexcept;
// Likewise for the exception being handled.
sennit_status report_current(const char* function) noexcept;

template <class Body>
[[gnu::always_inline]] inline sennit_status guarded(const char* function, const Body& body) {
  try {
    body();
    return SENNIT_SUCCESS;
  } catch (const abi::__forced_unwind&) {
    throw;  // pthread_cancel, which must get through
  } catch (...) {
    return report_current(function);
  }
}

// Returns `*pointer`, which the caller named `name`.
template <class T>
T& require(T* pointer, const char* name) {
  if (pointer == nullptr) fail(SENNIT_ERROR_INVALID_ARGUMENT, "`{}` is null. Pass a valid pointer.", name);
  return *pointer;
}

}  // namespace sennit
