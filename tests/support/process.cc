#include "support/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace sennit::test {
namespace {

size_t count_entries(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

}  // namespace

void wait_until(const std::function<bool()>& condition) {
  while (!condition()) usleep(200);
}

void linger() { usleep(30'000); }

Resources count_resources() {
  Resources resources = {count_entries("/proc/self/fd"), 0, count_entries("/proc/self/task")};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.at(line.find(' ') + 4) == 's') ++resources.shared_mappings;
  }
  return resources;
}

ScratchFile::ScratchFile() : descriptor_(memfd_create("test-scratch", MFD_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  fcntl(descriptor_, F_SETFL, O_APPEND);
}

ScratchFile::~ScratchFile() { close(descriptor_); }

std::string ScratchFile::text() const {
  std::string text;
  char chunk[4096];
  for (ssize_t got = 0; (got = pread(descriptor_, chunk, sizeof chunk, static_cast<off_t>(text.size()))) > 0;) {
    text.append(chunk, got);
  }
  return text;
}

std::string capture_log(const std::function<void()>& body) {
  const ScratchFile log;
  const int original = dup(STDERR_FILENO);
  dup2(log.descriptor(), STDERR_FILENO);
  body();
  dup2(original, STDERR_FILENO);
  close(original);
  return log.text();
}

pid_t fork_child(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;
  body();
  _exit(0);
}

bool exits_cleanly(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace sennit::test
