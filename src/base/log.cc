#include "base/log.h"

#include <unistd.h>

#include "base/process.h"
#include "base/settings.h"

namespace sennit {

bool logs(LogLevel level) {
  const char* set = variable(kLogSetting.name);
  int choice = set != nullptr ? find_choice(kLogSetting, set) : -1;
  if (choice < 0) choice = find_choice(kLogSetting, kLogSetting.fallback);  // init reports a bad value
  return static_cast<int>(level) - SENNIT_LOG_ERROR <= choice;
}

void write_log_line(LogLevel level, std::string_view text) {
  const std::string line =
      fmt::format("sennit {} [{}:{}] {}\n", choice_name(kLogSetting, static_cast<int>(level) - SENNIT_LOG_ERROR),
                  host_name(), getpid(), text);
  // One write, so that ranks sharing a terminal do not mix their lines.
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace sennit
