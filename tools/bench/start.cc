#include "bench/start.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "bench/gpu.h"
#include "failure.h"
#include "launch/cores.h"

namespace sennit::command {
namespace {

constexpr int kMostDefaultHostRanks = 8;

std::string own_path() {
  char path[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof path);
  if (length < 0) throw system_failure("find this program through /proc/self/exe");
  return {path, static_cast<size_t>(length)};
}

// In a child, since CUDA does not survive the forks that start the ranks.
int count_gpus_apart() {
  std::signal(SIGCHLD, SIG_DFL);  // if the caller ignores it, the child's status would be lost
  const pid_t child = fork();
  if (child == 0) _exit(std::min(survey_gpus().count, UCHAR_MAX));
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw system_failure("count the GPUs");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

}  // namespace

int start_ranks(const BenchOptions& options, const std::vector<std::string>& arguments) {
  LaunchOptions job;
  job.binding = options.binding.value_or(Binding::kAuto);
  job.program_explains_failures = true;
  job.program = {own_path(), "bench", kOwnRankFlag};
  if (options.ranks || options.ranks_per_process) {
    job.ranks = options.ranks ? *options.ranks / options.ranks_per_process.value_or(1) : 1;
  } else {
    const int gpus = options.device == Device::kHost ? 0 : count_gpus_apart();
    job.ranks = gpus > 0 ? gpus : std::clamp(static_cast<int>(allowed_cpus().size()), 2, kMostDefaultHostRanks);
    // One rank would measure a copy, and two processes would take turns on the GPU.
    if (gpus == 1) job.program.emplace_back("--ngpus=2");
  }
  job.program.insert(job.program.end(), std::find(arguments.begin(), arguments.end(), "bench") + 1, arguments.end());
  return launch(job);
}

}  // namespace sennit::command
