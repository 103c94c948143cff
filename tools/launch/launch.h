// Runs the ranks of a job on this machine.
//
// The launcher forks a supervisor, which starts the ranks. Both adopt orphans, and each cleans up when the other is
// killed, so no single SIGKILL leaves a process behind. The ranks stay in the launcher's process group: to a shell and
// its terminal, the job behaves like one program.
#pragma once

#include <string>
#include <vector>

namespace sennit::command {

inline constexpr int kMaxLocalRanks = 4096;

enum class Binding {
  kNone,
  kCore,
  kAuto,  // kCore if every rank can have a core of its own
};

struct LaunchOptions {
  int ranks = 1;
  Binding binding = Binding::kNone;
  double grace_seconds = 5;  // between asking processes to end and killing them
  std::vector<std::string> program;
  // The program prints the reason whenever it exits with a failure, so only deaths by signal need a report.
  bool program_explains_failures = false;
};

// Returns the job's exit status once all of its processes are gone.
int launch(const LaunchOptions& options);

}  // namespace sennit::command
