// The C API: versions, statuses and the log.
#include <cstdio>

#include "base/log.h"
#include "base/settings.h"
#include "runtime/boundary.h"

namespace sennit {
namespace {

// Plain bytes, so that it outlives the thread's destructors and needs no allocation.
thread_local char last_error[1280];

}  // namespace

sennit_status report(const char* function, const Error& error) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s%s%s", function != nullptr ? function : "",
                function != nullptr ? ": " : "", error.what());
  return error.status();
}

sennit_status report_current(const char* function) noexcept {
  try {
    const sennit_status status = report(function, current_error());
    log(LogLevel::kInfo, "{}", last_error);
    return status;
  } catch (...) {
    std::snprintf(last_error, sizeof last_error, "%s: out of memory. Free some, or raise the limit.", function);
    return SENNIT_ERROR_SYSTEM;
  }
}

}  // namespace sennit

int sennit_version(void) { return SENNIT_VERSION; }

const char* sennit_status_string(sennit_status status) {
  constexpr const char* kTexts[] = {
      "success",       "device error",  "system error", "internal error", "invalid argument",
      "invalid usage", "a peer failed", "in progress",  "timed out",      "calls differ between ranks",
      "aborted",       "not supported"};
  return status >= 0 && static_cast<size_t>(status) < std::size(kTexts) ? kTexts[status] : "unknown status";
}

const char* sennit_last_error(void) { return sennit::last_error; }

void sennit_log(int level, const char* message) {
  if (message == nullptr || level < SENNIT_LOG_ERROR || level > SENNIT_LOG_DEBUG) return;
  sennit::guarded(__func__, [&] { sennit::log(static_cast<sennit::LogLevel>(level), "{}", message); });
}

sennit_status sennit_preset(const char* name, const char* value) {
  return sennit::guarded(__func__, [&] { sennit::preset(&sennit::require(name, "name"), value); });
}
