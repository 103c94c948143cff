#include "bench/bench.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <memory>

#include "base/process.h"
#include "bench/measure.h"
#include "failure.h"
#include "launch/cores.h"
#include "launch/environment.h"
#include "report/report.h"

namespace sennit::command {
namespace {

constexpr int kMostDefaultRanks = 8;

RankProcess this_process() {
  const std::vector<int> cpus = allowed_cpus();
  RankProcess process{getpid(), cpus.size() == 1 ? cpus[0] : -1, {}};
  store_text(process.host, host_name());
  return process;
}

void measure_rows(const Job& job, const std::vector<Case>& cases, Results& results) {
  const BenchOptions& options = results.options;
  const Collective& collective = *options.collective;
  size_t bytes = 0;
  for (const Case& row : cases) bytes = std::max(bytes, row.bytes);

  job.all_or_none([&] { Buffer::require_room(bytes, 2 * static_cast<size_t>(job.ranks())); });
  std::unique_ptr<Buffer> input;
  std::unique_ptr<Buffer> output;
  job.all_or_none([&] {
    input = std::make_unique<Buffer>(job, bytes, options.registered);
    output = std::make_unique<Buffer>(job, bytes, options.registered);
  });
  if (options.registered) {
    input->register_window();
    output->register_window();
  }

  const auto print_table = [&](const std::string& text) {
    if (!options.json) job.all_or_none([&] { print_output(job.rank() == 0 ? text : ""); });
  };
  print_table(table_header(results));
  std::unique_ptr<Workload> workload;
  for (const Case& row : cases) {
    if (!workload || !workload->serves(row)) workload = std::make_unique<Workload>(job, row);
    const auto measure_from = [&](Buffer& source) {
      Trial trial(job, collective, row, *workload, source, *output);
      return measure(job, options, row, trial);
    };
    Row result{row, measure_from(*input), std::nullopt};
    if (collective.has_in_place) result.in_place = measure_from(*output);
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

int run_as_rank(const BenchOptions& options) {
  const Job job;
  // Rank 0 reports a closed pipe as an error of the whole job, instead of dying among peers that then blame it.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    std::vector<Case> cases;
    job.all_or_none([&] {
      cases = list_cases(options, job.ranks());
      if (job.rank() == 0 && !options.plot_path.empty()) require_writable(options.plot_path);
    });
    const RankProcess process = this_process();
    Results results{options, Buffer::kDevice, job.gather(&process), {}};
    measure_rows(job, cases, results);
    job.all_or_none([&] {
      if (job.rank() == 0) conclude(results);
    });
    return 0;
  } catch (const Failure& failure) {
    print_error(failure.what());
    return failure.exit_status();
  }
}

std::string own_path() {
  char path[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof path);
  if (length < 0) throw system_failure("find this program through /proc/self/exe");
  return {path, static_cast<size_t>(length)};
}

int start_ranks(const BenchOptions& options, const std::vector<std::string>& arguments) {
  LaunchOptions job;
  job.ranks = options.ranks.value_or(std::clamp(static_cast<int>(allowed_cpus().size()), 2, kMostDefaultRanks));
  job.binding = options.binding.value_or(Binding::kAuto);
  job.program_explains_failures = true;
  job.program = {own_path(), "bench", kOwnRankFlag};
  job.program.insert(job.program.end(), std::find(arguments.begin(), arguments.end(), "bench") + 1, arguments.end());
  return launch(job);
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
