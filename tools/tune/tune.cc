// `sennit tune`. docs/tuning.md is its manual.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/process.h"
#include "base/settings.h"
#include "bench/start.h"
#include "failure.h"
#include "report/report.h"
#include "report/words.h"
#include "tune/race.h"
#include "tune/table_output.h"
#include "units.h"

namespace sennit::command {
namespace {

constexpr const char* kDefaultTablePath = "sennit-tuning.json";
constexpr size_t kHostTuneBytes = 16 << 20, kGpuTuneBytes = 256 << 20, kSimulatorTuneBytes = 16;

struct TuneOptions {
  BenchOptions bench;
  std::vector<sennit::Collective> collectives;
  std::optional<std::string> output;
  bool is_check = false;
  std::string own_table;  // for --check
};

using Verdicts = std::map<sennit::Collective, std::vector<Verdict>>;

std::vector<sennit::Collective> parse_tunable(Flag flag) {
  std::vector<sennit::Collective> chosen;
  for (size_t start = 0, end = 0; start <= flag.text.size(); start = end + 1) {
    end = std::min(flag.text.find(',', start), flag.text.size());
    const std::string_view name = parse_collective({"the collective", flag.text.substr(start, end - start)})->name;
    const auto index = std::find(kCollectiveNames, kCollectiveNames + kCollectiveCount, name) - kCollectiveNames;
    if (index == kCollectiveCount) throw usage_error("{} is not tuned by tables. Choose another collective.", name);
    const auto collective = static_cast<sennit::Collective>(index);
    if (std::count(chosen.begin(), chosen.end(), collective) == 0) chosen.push_back(collective);
  }
  return chosen;
}

// Returns whether the own pick was close enough everywhere.
bool summarise(const Verdicts& verdicts) {
  size_t sizes = 0, close = 0;
  double worst = 0;
  std::string where;
  for (const auto& [collective, list] : verdicts) {
    for (const Verdict& verdict : list) {
      ++sizes;
      close += verdict.ratio <= kCheckTolerance;
      if (verdict.ratio <= worst) continue;
      worst = verdict.ratio;
      where = fmt::format("{} of {}", name_of(collective), format_bytes(verdict.what.bytes));
    }
  }
  print_output(
      fmt::format("#\n# The own pick is within {:.0f}% of the best at {} of {}. Highest ratio: {:.2f}, for {}.\n",
                  (kCheckTolerance - 1) * 100, close, counted(sizes, "size"), worst, where));
  return close == sizes;
}

void write_verdicts(const std::string& path, const tuning::System& system, tuning::Memory memory, int ranks,
                    const Verdicts& verdicts, bool is_open_ended) {
  tuning::Table table = table_to_extend(path, system, memory);
  Tuning& section = table.section(memory, ranks);
  for (const auto& [collective, list] : verdicts) record_verdicts(collective, list, is_open_ended, section);
  replace_table(path, table);
  print_output(fmt::format("# Wrote {}, with {} for these ranks. To use it, set {} to its path on every rank.\n", path,
                           counted(section.rows.size(), "row"), kTuningFileSetting.name));
}

void tune_as_rank(const Job& job, TuneOptions options) {
  BenchOptions& bench = options.bench;
  const Team team(job, bench.ranks_per_process.value_or(1), choose_gpus(job, bench));
  const Results setting{bench, describe_ranks(job, team), {}};
  tuning::System system = detect_system(job);
  Forcing forcing(job, team, system, options.own_table);
  if (setting.simulated()) system.gpus = {{}, true};
  const size_t largest = setting.simulated() ? kSimulatorTuneBytes * team.ranks()
                         : setting.on_gpus() ? kGpuTuneBytes
                                             : kHostTuneBytes;
  const bool is_open_ended = !bench.max_bytes && !setting.simulated();
  if (!bench.max_bytes) bench.max_bytes = std::max(largest, bench.min_bytes.value_or(0));
  const std::string path = options.output.value_or(kDefaultTablePath);
  const auto on_first = [&](const std::function<void()>& step) {
    job.all_or_none([&] {
      if (job.process() == 0) step();
    });
  };
  const auto cases_of = [&](sennit::Collective collective) {
    bench.collective = find_collective(name_of(collective));
    std::vector<Case> cases = list_cases(bench, team.ranks());
    if (bench.collective->moves_data()) std::erase_if(cases, [](const Case& what) { return what.count == 0; });
    if (cases.empty()) throw usage_error("a call of 0 B has nothing to tune. Raise --maxbytes.");
    return cases;
  };

  const uint64_t machine = machine_id();
  const std::vector<uint64_t> machines = job.gather(&machine);
  std::vector<Case> largest_cases;
  job.all_or_none([&] {
    if (team.ranks() == 1) throw usage_error("one rank has nothing to tune. Start two or more.");
    if (std::ranges::count(machines, machine) < std::ssize(machines))
      throw usage_error("tables apply only within a machine. Start all ranks on one.");
    for (const sennit::Collective collective : options.collectives)
      largest_cases.push_back(cases_of(collective).back());
    if (job.process() == 0 && !options.is_check) table_to_extend(path, system, forcing.memory());
  });
  TeamBuffers buffers(job, team, largest_cases, false);
  on_first([&] {
    print_output(fmt::format(
        "# {} ranks on {}\n# {}; {}\n# The own pick is {}. * marks where another {}.\n#\n{}", team.ranks(),
        setting.on_gpus() ? describe(system.gpus) : describe(system.cpus), setting_of(setting), method_of(bench),
        options.own_table.empty() ? "the cost model's" : "the library's, given " + options.own_table,
        options.is_check ? "beats it by over 10%" : "is clearly better, and goes into the table", verdict_heading()));
  });

  Verdicts verdicts;
  for (const sennit::Collective collective : options.collectives) {
    for (const Case& what : cases_of(collective)) {
      const Verdict& verdict = verdicts[collective].emplace_back(
          race({job, forcing, buffers, bench, collective, setting.simulated()}, what));
      on_first([&] { print_output(verdict_row(collective, verdict, options.is_check)); });
    }
    forcing.drop_teams();
  }
  on_first([&] {
    const bool is_close = summarise(verdicts);
    if (!options.is_check) return write_verdicts(path, system, forcing.memory(), team.ranks(), verdicts, is_open_ended);
    if (!is_close)
      throw Failure(kExitFailure, "other choices beat the own pick. Run `sennit tune`, and use its table.");
  });
}

int run_tune(TuneOptions options, const std::vector<std::string>& arguments) {
  check_placement(options.bench);
  if (options.is_check && options.output) {
    throw usage_error("--check writes nothing. Drop --output; to check a table, set {}.", kTuningFileSetting.name);
  }
  for (const Setting& setting : {kAlgorithmSetting, kProtocolSetting}) {
    if (read_choice(setting) != 0) throw usage_error("{} would override every candidate. Unset it.", setting.name);
  }
  const char* table = variable(kTuningFileSetting.name);
  if (options.is_check && table != nullptr) options.own_table = table;
  // Set from the start, so that later values need not move the environment under the library's threads.
  setenv(kTuningFileSetting.name, options.own_table.c_str(), 1);
  return run_on_ranks("tune", options.bench, arguments, [&](const Job& job) { tune_as_rank(job, options); });
}

}  // namespace

Subcommand tune_command() {
  constexpr const char* kWithAlternatives = "all_reduce,all_gather,reduce_scatter,broadcast,reduce";
  const auto o = std::make_shared<TuneOptions>();
  o->collectives = parse_tunable({"", kWithAlternatives});
  std::vector<Option> flags = placement_flags(o->bench);
  flags.insert(
      flags.end(),
      {{"COLLECTIVES", "", fmt::format("With commas between them (default: {})", kWithAlternatives),
        [o](Flag f) { o->collectives = parse_tunable(f); }},
       {"-b,--minbytes", "SIZE", "Smallest size (default: 8)", [o](Flag f) { o->bench.min_bytes = parse_bytes(f); }},
       {"-e,--maxbytes", "SIZE", "Largest size (default: 16M on the host, 256M on GPUs)",
        [o](Flag f) { o->bench.max_bytes = parse_bytes(f); }},
       {"-f,--stepfactor", "N", "Factor between sizes (default: 2)",
        [o](Flag f) { o->bench.step_factor = parse_whole_number(f, 2, 1 << 30); }},
       {"--fresh", nullptr, "Tune for single calls on fresh input, and not for calls back to back",
        [o](Flag) { o->bench.fresh = true; }},
       {"-o,--output", "FILE", fmt::format("The table to write or add to (default: {})", kDefaultTablePath),
        [o](Flag f) { o->output = f.text; }},
       {"--check", nullptr, "Write nothing, and fail if a forced choice beats the library's own by over 10%",
        [o](Flag) { o->is_check = true; }}});
  return {"tune", "Measure every way to run each size, and write a table of those that beat the cost model",
          "sennit tune --ranks 4 -o tuning.json", flags,
          [o](const std::vector<std::string>& arguments) { return run_tune(*o, arguments); }};
}

}  // namespace sennit::command
