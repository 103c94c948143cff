#include "launch/launch.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failure.h"
#include "launch/process_tree.h"
#include "launch/signals.h"
#include "launch/supervisor.h"

namespace sennit::command {

int launch(const LaunchOptions& options) {
  const Signals signals;
  // A shell may leave us children that are no part of the job, as with `2> >(tee log)`.
  const std::vector<pid_t> bystanders = descendants();
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t launcher = getpid();
  const pid_t supervisor = fork();
  if (supervisor < 0) throw system_failure("start the job");
  if (supervisor == 0) _exit(supervise(options, signals, launcher));

  int status = 0;
  bool interrupted = false;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    const std::optional<Signal> signal = signals.wait();
    if (!signal || signal->number == SIGCHLD) continue;
    interrupted |= signal->number == SIGINT;
    Signals::relay(*signal, supervisor);
  }

  if (WIFSIGNALED(status)) {
    print_error(fmt::format("the job's supervisor (pid {}) {}; killing the job", supervisor, describe_end(status)));
    kill_descendants(bystanders);
  }
  // A shell stops its script or loop at Ctrl-C only if the command died of that signal.
  if (interrupted && exit_status_of(status) == exit_status_of_signal(SIGINT)) {
    signals.restore();
    raise(SIGINT);
  }
  return exit_status_of(status);
}

}  // namespace sennit::command
