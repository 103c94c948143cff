// Timing and checking one case.
#pragma once

#include "bench/results.h"
#include "bench/trial.h"

namespace sennit::command {

// Collective, with a trial for each of the team's members. Every process gets the same times and the same count of
// wrong elements.
Measurement measure(const Job& job, const Team& team, const BenchOptions& options, const Case& row,
                    std::span<Trial> trials);

}  // namespace sennit::command
