// Starting the benchmark's processes where no launcher has.
#pragma once

#include "bench/job.h"
#include "bench/options.h"

namespace sennit::command {

// This program's file.
std::string own_path();
// In a child, since CUDA does not survive the forks that start the ranks.
int count_gpus_apart();

// Runs `body` if this process is a rank, and otherwise starts ranks that repeat the command's `arguments`. Returns the
// exit status.
int run_on_ranks(const char* subcommand, const BenchOptions& options, const std::vector<std::string>& arguments,
                 const std::function<void(const Job&)>& body);

}  // namespace sennit::command
