// Finds this machine's processes that use Sennit, and asks them for their snapshots.
#pragma once

#include <optional>

#include "observe/reading.h"

namespace sennit::command::observe {

struct Answers {
  std::vector<Reading> snapshots;  // one for each rank of each communicator in those processes
  std::vector<int> silent;         // the pids that did not answer
};

// Of one process, or of all that this user may look into.
Answers ask_processes(std::optional<int> pid);

}  // namespace sennit::command::observe
