#include "launch/spawn.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "base/descriptor.h"
#include "failure.h"
#include "launch/cores.h"

namespace sennit::command {
namespace {

// A shell's statuses for the same cases.
constexpr int kExitCannotExecute = 126;
constexpr int kExitNotFound = 127;

// Why a child could not become its program. It fits one atomic write to a pipe.
struct StartError {
  int exit_status;
  char message[PIPE_BUF - sizeof(int)];
};

void read_from_null_device() {
  close(STDIN_FILENO);
  if (open("/dev/null", O_RDONLY) != STDIN_FILENO) throw system_failure("open /dev/null");
}

[[noreturn]] void execute(std::vector<std::string> program) {
  std::vector<char*> arguments;
  arguments.reserve(program.size() + 1);
  for (std::string& argument : program) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());

  const int error = errno;
  const bool searched = error == ENOENT && program[0].find('/') == std::string::npos;
  const char* reason = searched ? "it is not in PATH. Give its path, as in ./program" : std::strerror(error);
  throw Failure(error == ENOENT ? kExitNotFound : kExitCannotExecute,
                fmt::format("cannot run '{}': {}", program[0], reason));
}

}  // namespace

pid_t spawn_rank(const std::vector<std::string>& program, int rank, const JobEnvironment& environment,
                 std::optional<int> cpu, const Signals& signals) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_failure("create a pipe");
  const Descriptor reader(ends[0], "create a pipe");
  const int writer = ends[1];  // a Descriptor would be closed in the child
  StartError error{kExitFailure, {}};

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(kExitFailure);
    try {
      environment.enter(rank);
      if (cpu) bind_to_cpu(*cpu);
      if (rank != 0) read_from_null_device();
      signals.restore();
      execute(program);
    } catch (const Failure& failure) {
      error.exit_status = failure.exit_status();
      std::snprintf(error.message, sizeof error.message, "%s", failure.what());
    }
    [[maybe_unused]] const ssize_t written = write(writer, &error, sizeof error);
    _exit(error.exit_status);
  }

  close(writer);
  if (child < 0) throw system_failure(fmt::format("start rank {}", rank));
  // A successful exec closes the child's end unwritten.
  if (read(reader.get(), &error, sizeof error) > 0) throw Failure(error.exit_status, error.message);
  return child;
}

}  // namespace sennit::command
