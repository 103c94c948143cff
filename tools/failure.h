// How the command fails: one message on stderr, and an exit status.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/error.h"

namespace sennit::command {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// An empty message means that another rank gives the reason.
class Failure : public std::runtime_error {
 public:
  Failure(int exit_status, const std::string& message) : std::runtime_error(message), exit_status_(exit_status) {}
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

template <typename... Args>
Failure usage_error(fmt::format_string<Args...> format, Args&&... args) {
  return {kExitUsage, fmt::format(format, std::forward<Args>(args)...)};
}

// "could not ACTION", and the meaning of errno.
inline Failure system_failure(const std::string& action) {
  // The library's files are all in memory, and its remedy says so.
  if (errno == ENOSPC) {
    return {kExitFailure, fmt::format("could not {}: No space left on device. Free some space on that disk.", action)};
  }
  return {kExitFailure, describe_system_error(action, errno)};
}

// One write, so that lines of different processes do not mix.
inline void print_error(std::string_view message) {
  if (!message.empty()) std::fputs(fmt::format("sennit: {}\n", message).c_str(), stderr);
}

// Flushes, so that a table grows as it is measured, also through a launcher's pipe.
inline void print_output(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) throw system_failure("write the output");
}

}  // namespace sennit::command
