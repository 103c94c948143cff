#include "base/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <tuple>

#include "base/process.h"
#include "base/settings.h"

namespace sennit {
namespace {

// Opened for each line: lines are few, and a forked child then gets a file of its own.
bool append_to_log_file(const std::string& line) {
  const char* pattern = variable(kLogFileSetting.name);
  if (pattern == nullptr) return false;
  std::string path;
  for (const char* at = pattern; *at != '\0'; ++at) {
    if (at[0] == '%' && (at[1] == 'h' || at[1] == 'p')) {
      path += *++at == 'h' ? host_name() : std::to_string(getpid());
    } else {
      path += *at;
    }
  }
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (file < 0) return false;
  const bool is_written = write(file, line.data(), line.size()) >= 0;
  close(file);
  return is_written;
}

}  // namespace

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
  errno = 0;
  // One write, so that ranks sharing a terminal do not mix their lines.
  if (!append_to_log_file(line)) std::ignore = write(STDERR_FILENO, line.data(), line.size());
  if (errno == EPIPE) {
    const timespec at_once{};
    sigtimedwait(&pipe, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace sennit
