// `sennit bench`.
#pragma once

#include "bench/options.h"

namespace sennit::command {

// Starts the ranks, or is one of them if a launcher started it. `arguments` are the command's own, for the ranks to
// repeat. Returns the exit status; throws only before the ranks have met.
int bench(const BenchOptions& options, const std::vector<std::string>& arguments);

}  // namespace sennit::command
