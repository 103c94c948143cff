// What `sennit bench` and `sennit tune` do before they measure.
#pragma once

#include <deque>

#include "bench/buffer.h"
#include "bench/results.h"
#include "subcommand.h"

namespace sennit::command {

// The flags that say where the ranks run.
std::vector<Option> placement_flags(BenchOptions& options);
void check_placement(const BenchOptions& options);

// The rest are collective.

// This process's GPUs, or 0 if the job runs on the host.
int choose_gpus(const Job& job, const BenchOptions& options);
std::vector<RankProcess> describe_ranks(const Job& job, const Team& team);

// For each of the team's members, with room for every case.
struct TeamBuffers {
  TeamBuffers(const Job& job, const Team& team, const std::vector<Case>& cases, bool registered);

  std::deque<Buffer> inputs;
  std::deque<Buffer> outputs;
};

}  // namespace sennit::command
