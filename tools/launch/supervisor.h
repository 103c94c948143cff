// The parent of the ranks: it starts them, forwards signals, and ends the job.
#pragma once

#include "launch/launch.h"
#include "launch/signals.h"

namespace sennit::command {

// Runs in a child of `launcher`, and kills the job if that dies. Returns the job's exit status.
int supervise(const LaunchOptions& options, const Signals& signals, pid_t launcher);

}  // namespace sennit::command
