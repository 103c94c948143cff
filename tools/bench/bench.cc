#include "bench/bench.h"

#include <algorithm>
#include <deque>

#include "bench/measure.h"
#include "bench/setup.h"
#include "bench/start.h"
#include "failure.h"
#include "report/report.h"

namespace sennit::command {
namespace {

// An interpreted kernel is thousands of times slower than a real one.
constexpr size_t kSimulatorMaxBytes = size_t{64} << 10;
constexpr size_t kSimulatorCalls = 2;

void shorten_defaults(BenchOptions& options) {
  if (!options.max_bytes) options.max_bytes = std::max(kSimulatorMaxBytes, options.min_bytes.value_or(0));
  if (!options.iterations) options.iterations = kSimulatorCalls;
  if (!options.warmup_iterations) options.warmup_iterations = 1;
}

void measure_rows(const Job& job, const Team& team, const std::vector<Case>& cases, Results& results) {
  const BenchOptions& options = results.options;
  const Collective& collective = *options.collective;
  const std::span<const Member> members = team.members();
  TeamBuffers buffers(job, team, cases, options.registered);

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
        trials.emplace_back(members[i], collective, row, workloads[i], sources[i], buffers.outputs[i]);
      }
      return measure(job, team, options, row, trials);
    };
    Row result{row, measure_from(buffers.inputs), std::nullopt};
    if (collective.has_in_place) result.in_place = measure_from(buffers.outputs);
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

void bench_as_rank(const Job& job, BenchOptions options) {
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
}

}  // namespace

int bench(const BenchOptions& options, const std::vector<std::string>& arguments) {
  return run_on_ranks("bench", options, arguments, [&](const Job& job) { bench_as_rank(job, options); });
}

}  // namespace sennit::command
