// Timing and checking one trial.
#pragma once

#include "bench/results.h"
#include "bench/trial.h"

namespace sennit::command {

// Collective. Every rank gets the same times and the same count of wrong elements.
Measurement measure(const Job& job, const BenchOptions& options, const Case& row, Trial& trial);

}  // namespace sennit::command
