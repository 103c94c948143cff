#include "command/command.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace sennit::test {
namespace {

std::string path_of(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

std::string read_all(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

// For a child, which does not inherit Descriptors. Appending keeps concurrent writers from overwriting each other.
int reopen(const Descriptor& file) { return open(path_of(file).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC); }

std::vector<std::string> clean_environment() {
  const auto inherit = [](const std::string& name, const std::string& prefix = "") {
    const char* value = std::getenv(name.c_str());
    return name + '=' + prefix + (value ? value : "");
  };
  // ThreadSanitizer would sleep for a second in every rank that exits.
  return {inherit("PATH", std::filesystem::path(SENNIT_COMMAND).parent_path().string() + ':'),
          inherit("HOME"),
          inherit("ASAN_OPTIONS"),
          inherit("UBSAN_OPTIONS"),
          inherit("TSAN_OPTIONS", "atexit_sleep_ms=0:"),
          "CUDA_VISIBLE_DEVICES="};
}

}  // namespace

Command::Command(const std::string& script, const char* terminal)
    : out_(create_shared_memory("out", 0)),
      err_(create_shared_memory("err", 0)),
      directory_(testing::TempDir() + "sennit-command-XXXXXX") {
  EXPECT_NE(mkdtemp(directory_.data()), nullptr);
  std::vector<std::string> variables = clean_environment();
  std::vector<char*> environment(variables.size() + 1);
  for (size_t i = 0; i < variables.size(); ++i) environment[i] = variables[i].data();

  const int out = reopen(out_);
  const int err = reopen(err_);
  pid_ = fork();
  if (pid_ == 0) {
    setsid();
    dup2(open(terminal ? terminal : "/dev/null", O_RDWR | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE}) std::signal(signal, SIG_DFL);
    if (chdir(directory_.c_str()) == 0) execle("/bin/sh", "sh", "-c", script.c_str(), nullptr, environment.data());
    _exit(127);
  }
  close(out);
  close(err);
  if (pid_ < 0) throw std::runtime_error("cannot fork");
}

Command::~Command() {
  if (!finished_) {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

std::vector<std::string> Command::await_lines(size_t count) const {
  const auto lines = [&] { return lines_of(read_all(path_of(out_))); };
  if (eventually([&] { return lines().size() >= count; })) return lines();
  throw std::runtime_error("too few lines of output; the errors were: " + read_all(path_of(err_)));
}

Outcome Command::finish() {
  int status = 0;
  finished_ = eventually([&] { return waitpid(pid_, &status, WNOHANG) == pid_; });
  if (!finished_) throw std::runtime_error("the command hangs; its errors were: " + read_all(path_of(err_)));
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), read_all(path_of(out_)),
          read_all(path_of(err_))};
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(120);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    usleep(2000);
  }
  return true;
}

bool is_alive(const std::string& pid) {
  const std::string stat = read_all("/proc/" + pid + "/stat");
  return !stat.empty() && stat.find(") Z ") == std::string::npos;
}

void expect_one_error(const std::string& script, int status, const std::string& text) {
  SCOPED_TRACE(script);
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(lines_of(outcome.err), testing::ElementsAre(testing::HasSubstr(text)));
}

}  // namespace sennit::test
