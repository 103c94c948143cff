// The variables by which launchers tell a process its place in a job.
#pragma once

#include <optional>
#include <string>

namespace sennit::command {

// What torchrun would set for a job on one machine.
class JobEnvironment {
 public:
  explicit JobEnvironment(int ranks);
  // Sets one rank's variables in this process.
  void enter(int rank) const;

 private:
  int ranks_;
  int port_;
  std::string run_id_;
};

// This process's place, if a launcher started it.
struct Placement {
  const char* size_variable;
  int rank;
  int size;
  bool failure_ends_job;  // the launcher ends all ranks when one fails
};
std::optional<Placement> placement_from_environment();

}  // namespace sennit::command
