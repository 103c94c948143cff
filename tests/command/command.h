// Runs shell commands as a user would, with the built `sennit` first in PATH.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace sennit::test {

inline constexpr bool kSanitizedBuild = SENNIT_SANITIZERS[0] != '\0';

struct Outcome {
  int status;  // as a shell gives it
  std::string out;
  std::string err;
};

// Each has a session, a scratch directory and an environment without launchers' variables, Sennit's settings or GPUs.
class Command {
 public:
  // With `terminal`, that is its controlling terminal and its standard input.
  explicit Command(const std::string& script, const char* terminal = nullptr);
  // Kills its process group, if it is still running.
  ~Command();

  // The command's own, if the script begins with `exec`.
  pid_t pid() const { return pid_; }
  // Waits until the standard output has this many lines.
  std::vector<std::string> await_lines(size_t count) const;
  Outcome finish();

 private:
  Descriptor out_;
  Descriptor err_;
  std::string directory_;
  pid_t pid_;
  bool finished_ = false;
};

inline Outcome run(const std::string& script) { return Command(script).finish(); }

std::vector<std::string> lines_of(const std::string& text);
std::vector<std::string> words_of(const std::string& text);

// False if the condition is still false after a generous time.
bool eventually(const std::function<bool()>& condition);
// A zombie is not.
bool is_alive(const std::string& pid);

// The command must exit with `status`, print nothing else, and give one line of error that holds `text`.
void expect_one_error(const std::string& script, int status, const std::string& text);

}  // namespace sennit::test
