#include "bench/start.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "bench/gpu.h"
#include "failure.h"
#include "launch/cores.h"
#include "launch/environment.h"

namespace sennit::command {
namespace {

constexpr int kMostDefaultHostRanks = 8;

int start_ranks(const char* subcommand, const BenchOptions& options, const std::vector<std::string>& arguments) {
  LaunchOptions job;
  job.binding = options.binding.value_or(Binding::kAuto);
  job.program_explains_failures = true;
  job.program = {own_path(), subcommand, kOwnRankFlag};
  if (options.ranks || options.ranks_per_process) {
    job.ranks = options.ranks ? *options.ranks / options.ranks_per_process.value_or(1) : 1;
  } else {
    const int gpus = options.device == Device::kHost ? 0 : count_gpus_apart();
    job.ranks = gpus > 0 ? gpus : std::clamp(static_cast<int>(allowed_cpus().size()), 2, kMostDefaultHostRanks);
    // One rank would measure a copy, and two processes would take turns on the GPU.
    if (gpus == 1) job.program.emplace_back("--ngpus=2");
  }
  job.program.insert(job.program.end(), std::find(arguments.begin(), arguments.end(), subcommand) + 1, arguments.end());
  return launch(job);
}

int run_as_rank(const std::function<void(const Job&)>& body) {
  const Job job;
  // Rank 0 reports a closed pipe as an error of the whole job, instead of dying among peers that then blame it.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    body(job);
    return 0;
  } catch (const Failure& failure) {
    print_error(failure.what());
    return failure.exit_status();
  }
}

}  // namespace

std::string own_path() {
  char path[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof path);
  if (length < 0) throw system_failure("find this program through /proc/self/exe");
  return {path, static_cast<size_t>(length)};
}

int count_gpus_apart() {
  std::signal(SIGCHLD, SIG_DFL);  // if the caller ignores it, the child's status would be lost
  const pid_t child = fork();
  if (child == 0) _exit(std::min(survey_gpus().count, UCHAR_MAX));
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw system_failure("count the GPUs");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

int run_on_ranks(const char* subcommand, const BenchOptions& options, const std::vector<std::string>& arguments,
                 const std::function<void(const Job&)>& body) {
  if (options.is_own_rank) return run_as_rank(body);
  const std::optional<Placement> placement = placement_from_environment();
  // A job of one, such as an interactive shell under srun, may well start ranks of its own.
  if (!placement || (placement->size == 1 && options.ranks)) return start_ranks(subcommand, options, arguments);
  if (options.ranks || options.binding) {
    const char* flag = options.ranks ? "--ranks" : "--bind";
    throw usage_error("{0} applies to ranks that {1} starts, but a launcher has started these ({2}={3}). Drop {0}.",
                      flag, subcommand, placement->size_variable, placement->size);
  }
  return run_as_rank(body);
}

}  // namespace sennit::command
