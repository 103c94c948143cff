#include "launch/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <set>

#include "failure.h"
#include "launch/cores.h"
#include "launch/environment.h"
#include "launch/process_tree.h"
#include "launch/spawn.h"

namespace sennit::command {
namespace {

using namespace std::chrono_literals;
using Clock = Signals::Clock;

constexpr Clock::time_point kNever = Clock::time_point::max();
// For the survivors of a failure to say what they saw, and for the helpers of finished ranks to finish too.
constexpr Clock::duration kTimeToEndUnasked = 1s;
// A signal to the whole process group reaches the ranks sooner than the launcher can relay it.
constexpr Clock::duration kRelayDelay = 100ms;

class Supervisor {
 public:
  Supervisor(const LaunchOptions& options, const Signals& signals) : options_(options), signals_(signals) {}

  void start_ranks() {
    const JobEnvironment environment(options_.ranks);
    const std::vector<int> cpus = assign_cpus(options_.ranks, options_.binding);
    for (int rank = 0; rank < options_.ranks; ++rank) {
      const std::optional<int> cpu = cpus.empty() ? std::nullopt : std::optional(cpus[rank]);
      running_[spawn_rank(options_.program, rank, environment, cpu, signals_)] = rank;
    }
  }

  // Returns when no process is left, or when those that are left must be killed.
  int watch(pid_t launcher) {
    while (getppid() == launcher && reap_children() && Clock::now() < kill_at_) {
      if (running_.empty()) terminate_soon();
      if (!terminated_ && Clock::now() >= terminate_at_) ask_to_end({SIGTERM, 0, false});
      const std::optional<Signal> signal = signals_.wait(terminated_ ? kill_at_ : std::min(terminate_at_, kill_at_));
      if (signal) handle(*signal);
    }
    return exit_status_;
  }

 private:
  void handle(const Signal& signal) {
    if (signal.number == SIGCHLD) {
      // Of several that have ended, waitpid would give the lowest rank rather than the first.
      int status = 0;
      if (running_.contains(signal.sender) && waitpid(signal.sender, &status, WNOHANG) > 0)
        ended(signal.sender, status);
    } else if (ends_job(signal.number)) {
      // A key typed before this process left the launcher's group comes twice, and must not count as two.
      if (signal.from_keyboard && signal.sender == 0) Signals::wait_for(signal.number, kRelayDelay);
      interrupt(signal);
    } else {
      for (const auto& [process, rank] : running_) kill(process, signal.number);
    }
  }

  // False once there is no child left.
  bool reap_children() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) ended(child, status);
    return child == 0;
  }

  void ended(pid_t process, int status) {
    const auto rank = running_.extract(process);
    if (!rank || exit_status_of(status) == 0 || exit_status_ != 0) return;
    if (WIFSIGNALED(status) && ends_job(WTERMSIG(status))) {
      if (const auto signal = Signals::wait_for(WTERMSIG(status), kRelayDelay)) return interrupt(*signal);
    }
    exit_status_ = exit_status_of(status);
    if (WIFSIGNALED(status) || !options_.program_explains_failures) {
      print_error(fmt::format("rank {} (pid {}) {}", rank.mapped(), process, describe_end(status)));
    }
    terminate_soon();
  }

  void interrupt(const Signal& signal) {
    if (signal.from_keyboard && exit_status_ != 0) kill_at_ = Clock::now();  // the user has waited long enough
    if (exit_status_ == 0) exit_status_ = exit_status_of_signal(signal.number);
    ask_to_end(signal);
  }

  void terminate_soon() { terminate_at_ = std::min(terminate_at_, Clock::now() + kTimeToEndUnasked); }

  // Signals all descendants, as a terminal would: a rank is often a script around the real program.
  void ask_to_end(const Signal& signal) {
    const std::vector<pid_t> found = descendants();
    std::set<pid_t> processes(found.begin(), found.end());
    for (const auto& [process, rank] : running_) processes.insert(process);
    for (const pid_t process : processes) {
      if (!signal.from_keyboard || getpgid(process) != launcher_group_) kill(process, signal.number);
      kill(process, SIGCONT);  // a stopped process could not act on it
    }
    terminated_ |= signal.number == SIGTERM;
    const std::chrono::duration<double> grace(options_.grace_seconds);
    kill_at_ = std::min(kill_at_, Clock::now() + std::chrono::duration_cast<Clock::duration>(grace));
  }

  const LaunchOptions& options_;
  const Signals& signals_;
  const pid_t launcher_group_ = getpgrp();
  std::map<pid_t, int> running_;  // the rank of each process
  int exit_status_ = 0;           // set by the first failure or interruption
  bool terminated_ = false;       // everyone has had SIGTERM
  Clock::time_point terminate_at_ = kNever;
  Clock::time_point kill_at_ = kNever;
};

}  // namespace

int supervise(const LaunchOptions& options, const Signals& signals, pid_t launcher) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGCHLD);  // only a wake-up: watch() looks at who the parent is
  // Its own name and process group let it outlive a SIGKILL for the launcher's.
  prctl(PR_SET_NAME, "rank-supervisor");
  int exit_status = kExitFailure;
  try {
    Supervisor supervisor(options, signals);
    supervisor.start_ranks();
    setpgid(0, 0);
    exit_status = supervisor.watch(launcher);
  } catch (const Failure& failure) {
    print_error(failure.what());
    exit_status = failure.exit_status();
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  kill_descendants();
  return exit_status;
}

}  // namespace sennit::command
