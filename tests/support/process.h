// What a test can see of, and do to, its own process.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <string>

namespace sennit::test {

// Polls. The launcher's time limit ends a wait that is never satisfied.
void wait_until(const std::function<bool()>& condition);
// Lets other ranks get well into a call. A test may cover less if this is too short, but must not fail.
void linger();

struct Resources {
  size_t descriptors;
  size_t shared_mappings;
  size_t threads;
};
Resources count_resources();

// A file without a name. Writes append, also from forked children.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ~ScratchFile();

  int descriptor() const { return descriptor_; }
  std::string text() const;

 private:
  int descriptor_;
};

// What `body` writes to the standard error stream.
std::string capture_log(const std::function<void()>& body);

// Runs `body` in a forked child, which then exits without running exit handlers.
pid_t fork_child(const std::function<void()>& body);
// Waits for the child.
bool exits_cleanly(pid_t child);

}  // namespace sennit::test
