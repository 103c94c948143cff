// Timing and checking one case.
#pragma once

#include "bench/results.h"
#include "bench/trial.h"

namespace sennit::command {

// Of one value or more.
double median(std::vector<double> values);

// Collective, with a trial for each of the team's members. Every process gets the same times and the same count of
// wrong elements.
Measurement measure(const Job& job, const Team& team, const BenchOptions& options, const Case& row,
                    std::span<Trial> trials);

// Likewise, and only the timing, as the options ask for it: the seconds of one call.
double time_again(const Job& job, const Team& team, const BenchOptions& options, const Case& row,
                  std::span<Trial> trials);

}  // namespace sennit::command
