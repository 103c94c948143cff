#include "base/log.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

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
  const CancellationDisabled uncancellable;
  // A closed pipe must not end the program.
  sigset_t pipe, before;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe, &before);
  // One write, so that ranks sharing a terminal do not mix their lines.
  if (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec at_once{};
    sigtimedwait(&pipe, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace sennit
