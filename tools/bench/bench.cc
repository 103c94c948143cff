#include "bench/bench.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "base/process.h"
#include "bench/measure.h"
#include "bench/start.h"
#include "failure.h"
#include "launch/cores.h"
#include "launch/environment.h"
#include "report/report.h"

namespace sennit::command {
namespace {

// An interpreted kernel is thousands of times slower than a real one.
constexpr size_t kSimulatorMaxBytes = size_t{64} << 10;
constexpr size_t kSimulatorCalls = 2;

// Collective. This process's GPUs, or 0 if the job runs on the host.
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

// Collective.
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

void shorten_defaults(BenchOptions& options) {
  if (!options.max_bytes) options.max_bytes = std::max(kSimulatorMaxBytes, options.min_bytes.value_or(0));
  if (!options.iterations) options.iterations = kSimulatorCalls;
  if (!options.warmup_iterations) options.warmup_iterations = 1;
}

void measure_rows(const Job& job, const Team& team, const std::vector<Case>& cases, Results& results) {
  const BenchOptions& options = results.options;
  const Collective& collective = *options.collective;
  const std::span<const Member> members = team.members();
  size_t bytes = 0;
  for (const Case& row : cases) bytes = std::max(bytes, row.bytes);

  job.all_or_none([&] { Buffer::require_room(bytes, 2 * static_cast<size_t>(team.ranks())); });
  std::deque<Buffer> inputs;
  std::deque<Buffer> outputs;
  job.all_or_none([&] {
    for (const Member& member : members) {
      inputs.emplace_back(member, bytes, options.registered);
      outputs.emplace_back(member, bytes, options.registered);
    }
  });
  if (options.registered) {
    team.together([&](size_t i) { return inputs[i].register_window(); });
    team.together([&](size_t i) { return outputs[i].register_window(); });
  }

  const auto print_table = [&](const std::string& text) {
    if (!options.json) job.all_or_none([&] { print_output(job.process() == 0 ? text : ""); });
  };
  print_table(table_header(results));
  std::deque<Workload> workloads;
  for (const Case& row : cases) {
    if (workloads.empty() || !workloads[0].serves(row)) {
      workloads.clear();
      for (const Member& member : members) workloads.emplace_back(member, row);
    }
    const auto measure_from = [&](std::deque<Buffer>& sources) {
      std::vector<Trial> trials;
      trials.reserve(members.size());
      for (size_t i = 0; i < members.size(); ++i) {
        trials.emplace_back(members[i], collective, row, workloads[i], sources[i], outputs[i]);
      }
      return measure(job, team, options, row, trials);
    };
    Row result{row, measure_from(inputs), std::nullopt};
    if (collective.has_in_place) result.in_place = measure_from(outputs);
    print_table(table_row(result));
    results.rows.push_back(std::move(result));
  }
}

void conclude(const Results& results) {
  const BenchOptions& options = results.options;
  print_output(options.json ? json_report(results) : table_footer(results));
  if (!options.plot_path.empty()) write_file(options.plot_path, svg_plot(results));
  if (const size_t wrong = results.wrong().value_or(0); wrong > 0) {
    throw Failure(kExitFailure, fmt::format("{} gave {} wrong elements", options.collective->name, wrong));
  }
}

int run_as_rank(BenchOptions options) {
  const Job job;
  // Rank 0 reports a closed pipe as an error of the whole job, instead of dying among peers that then blame it.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const Team team(job, options.ranks_per_process.value_or(1), choose_gpus(job, options));
    Results results{options, describe_ranks(job, team), {}};
    if (results.simulated()) shorten_defaults(options);
    std::vector<Case> cases;
    job.all_or_none([&] {
      cases = list_cases(options, team.ranks());
      if (job.process() == 0 && !options.plot_path.empty()) require_writable(options.plot_path);
    });
    measure_rows(job, team, cases, results);
    job.all_or_none([&] {
      if (job.process() == 0) conclude(results);
    });
    return 0;
  } catch (const Failure& failure) {
    print_error(failure.what());
    return failure.exit_status();
  }
}

}  // namespace

int bench(const BenchOptions& options, const std::vector<std::string>& arguments) {
  if (options.is_own_rank) return run_as_rank(options);
  const std::optional<Placement> placement = placement_from_environment();
  // A job of one, such as an interactive shell under srun, may well start ranks of its own.
  if (!placement || (placement->size == 1 && options.ranks)) return start_ranks(options, arguments);
  if (options.ranks || options.binding) {
    const char* flag = options.ranks ? "--ranks" : "--bind";
    throw usage_error("{0} applies to ranks that bench starts, but a launcher has started these ({1}={2}). Drop {0}.",
                      flag, placement->size_variable, placement->size);
  }
  return run_as_rank(options);
}

}  // namespace sennit::command
