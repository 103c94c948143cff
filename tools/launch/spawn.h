// Starting one rank.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/environment.h"
#include "launch/signals.h"

namespace sennit::command {

// Returns once the program is running, and throws if it could not start. The rank dies with the calling process. Only
// rank 0 keeps the standard input.
pid_t spawn_rank(const std::vector<std::string>& program, int rank, const JobEnvironment& environment,
                 std::optional<int> cpu, const Signals& signals);

}  // namespace sennit::command
