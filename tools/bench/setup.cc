#include "bench/setup.h"

#include <unistd.h>

#include <algorithm>

#include "base/process.h"
#include "failure.h"
#include "launch/cores.h"

namespace sennit::command {

std::vector<Option> placement_flags(BenchOptions& o) {
  return {{"--device", "cuda|host", "Where the buffers are (default: cuda, if there is a GPU)",
           [&](Flag f) { o.device = parse_device(f); }},
          {"--ranks", "N", "How many ranks to start (default: one for each GPU; on the host, 2 to 8)",
           [&](Flag f) { o.ranks = parse_ranks(f); }},
          {"-g,--ngpus", "N", "Ranks in each process, issued in one group (default: 1)",
           [&](Flag f) { o.ranks_per_process = parse_ranks(f); }},
          {"--bind", "core|none|auto", "Give each rank one CPU; auto: if there are enough (default: auto)",
           [&](Flag f) { o.binding = parse_binding(f); }},
          {kOwnRankFlag, nullptr, "", [&](Flag) { o.is_own_rank = true; }}};
}

void check_placement(const BenchOptions& o) {
  if (o.ranks && o.ranks_per_process && *o.ranks % *o.ranks_per_process != 0) {
    throw usage_error("--ranks {} counts the ranks of all processes, so it must be a multiple of --ngpus {}.", *o.ranks,
                      *o.ranks_per_process);
  }
}

int choose_gpus(const Job& job, const BenchOptions& options) {
  if (options.device == Device::kHost) return 0;
  const GpuSurvey survey = survey_gpus();
  job.all_or_none([&] {
    if (survey.count > 0 || (!options.device && options.graph_launches == 0)) return;
    const bool asked = options.device.has_value();
    throw usage_error("{} needs a GPU, and there is none: {}, or {}.", asked ? "--device cuda" : "--cudagraph",
                      survey.obstacle, asked ? "use --device host" : "drop --cudagraph");
  });
  const std::vector<int> counts = job.gather(&survey.count);
  return std::count(counts.begin(), counts.end(), 0) == 0 ? survey.count : 0;
}

std::vector<RankProcess> describe_ranks(const Job& job, const Team& team) {
  const std::vector<int> cpus = allowed_cpus();
  std::vector<RankProcess> own;
  for (const Member& member : team.members()) {
    RankProcess& process = own.emplace_back(RankProcess{getpid(), cpus.size() == 1 ? cpus[0] : -1, {}, -1, {}, {}});
    store_text(process.host, host_name());
    if (!member.gpu) continue;
    process.gpu = member.gpu->device();
    store_text(process.gpu_name, member.gpu->name());
    store_text(process.gpu_bus_id, member.gpu->bus_id());
  }
  return job.gather(own.data(), own.size());
}

TeamBuffers::TeamBuffers(const Job& job, const Team& team, const std::vector<Case>& cases, bool registered) {
  size_t bytes = 0;
  for (const Case& row : cases) bytes = std::max(bytes, row.bytes);

  job.all_or_none([&] { Buffer::require_room(bytes, 2 * static_cast<size_t>(team.ranks())); });
  job.all_or_none([&] {
    for (const Member& member : team.members()) {
      inputs.emplace_back(member, bytes, registered);
      outputs.emplace_back(member, bytes, registered);
    }
  });
  if (registered) {
    team.together([&](size_t i) { return inputs[i].register_window(); });
    team.together([&](size_t i) { return outputs[i].register_window(); });
  }
}

}  // namespace sennit::command
