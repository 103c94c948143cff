#pragma once

#include <functional>
#include <vector>

#include "communicator.h"

namespace sennit::nccl {

// Work that may wait for other ranks. Each of a group's jobs gets a thread, so one thread can drive many ranks.
struct Job {
  Communicator::Share subject;  // null for an init
  Communicator::Share made;     // null unless it creates one
  Communicator** made_at;       // where the caller holds `made`
  bool blocking;
  std::function<void()> work;
};

// If any job is blocking, waits for all, and on a failure frees what they made and throws. Else returns kInProgress.
Result run_jobs(const std::vector<Job>& jobs);
// Frees what the jobs have made or were to make, and clears the caller's handles.
void discard_jobs(const std::vector<Job>& jobs);

}  // namespace sennit::nccl
