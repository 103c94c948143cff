// Starting the benchmark's processes where no launcher has.
#pragma once

#include "bench/options.h"

namespace sennit::command {

// `arguments` are the command's own, for the processes to repeat. Returns the job's exit status.
int start_ranks(const BenchOptions& options, const std::vector<std::string>& arguments);

}  // namespace sennit::command
