// The log: whole lines on standard error, filtered by SENNIT_LOG.
#pragma once

#include <string_view>

#include "base/text.h"
#include "sennit/sennit.h"

namespace sennit {

enum class LogLevel {
  kError = SENNIT_LOG_ERROR,
  kWarn = SENNIT_LOG_WARN,
  kInfo = SENNIT_LOG_INFO,
  kDebug = SENNIT_LOG_DEBUG,
};

bool logs(LogLevel level);
void write_log_line(LogLevel level, std::string_view text);

template <class... Args>
void log(LogLevel level, fmt::format_string<const Args&...> format, const Args&... args) {
  if (logs(level)) write_log_line(level, fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace sennit
