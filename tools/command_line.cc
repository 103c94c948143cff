#include "command_line.h"

#include <CLI/CLI.hpp>
#include <climits>

#include "bench/setup.h"
#include "failure.h"
#include "report/report.h"
#include "values.h"

namespace sennit::command {
namespace {

constexpr size_t kMaxIterations = 100'000'000;

// The last of `names` is the one that errors use. A repeated flag takes its last value, as in nccl-tests.
CLI::Option* add_value(CLI::App& app, const std::string& names, const char* placeholder, const std::string& help,
                       const std::function<void(Flag)>& store) {
  const std::string name = names.substr(names.rfind(',') + 1);
  const auto callback = [=](const CLI::results_t& texts) {
    store({name, texts.back()});
    return true;
  };
  return app.add_option(names, callback, help)->type_name(placeholder)->take_last();
}

// One without help is hidden.
void add_options(CLI::App& app, const std::vector<Option>& options) {
  for (const Option& option : options) {
    const auto set = [option] { option.store({option.names, ""}); };
    CLI::Option* added = option.placeholder != nullptr
                             ? add_value(app, option.names, option.placeholder, option.help, option.store)
                             : app.add_flag_callback(option.names, set, option.help);
    if (option.help.empty()) added->group("");
  }
}

CLI::App* add_run(CLI::App& parent, LaunchOptions& o) {
  CLI::App& app = *parent.add_subcommand("run", "Start ranks of a program on this machine, with torchrun's variables");
  add_value(app, "-n,--ranks", "N", "How many ranks to start", [&](Flag f) { o.ranks = parse_ranks(f); })->required();
  add_value(app, "--bind", "core|none|auto", "Give each rank one CPU; auto: if there are enough (default: none)",
            [&](Flag f) { o.binding = parse_binding(f); });
  add_value(app, "--grace", "SECONDS", "Time between asking ranks to end and killing them (default: 5)",
            [&](Flag f) { o.grace_seconds = parse_seconds(f); });
  app.prefix_command()->footer("Example: sennit run -n 4 -- ./program its arguments");
  return &app;
}

void add_sweep_flags(CLI::App& app, BenchOptions& o) {
  add_value(app, "-b,--minbytes", "SIZE", "Smallest size; K, M and G are powers of 1024 (default: 8)",
            [&](Flag f) { o.min_bytes = parse_bytes(f); });
  add_value(app, "-e,--maxbytes", "SIZE", "Largest size (default: 64M)", [&](Flag f) { o.max_bytes = parse_bytes(f); });
  CLI::Option* factor = add_value(app, "-f,--stepfactor", "N", "Factor between sizes (default: 2)", [&](Flag f) {
    o.step_factor = parse_whole_number(f, 2, 1 << 30, ", or use --stepbytes for even steps");
  });
  add_value(app, "-i,--stepbytes", "SIZE", "Difference between sizes", [&](Flag f) {
    o.step_bytes = parse_bytes(f);
    if (o.step_bytes == 0U) throw usage_error("--stepbytes cannot be '{}'. Give at least 1 byte.", f.text);
  })->excludes(factor);
  add_value(app, "-d,--datatype", "TYPE,...", "all, or any of " + type_names() + " (default: float32)",
            [&](Flag f) { o.types = parse_types(f); });
  add_value(app, "-o,--op", "OP,...", "all, or any of " + op_names() + " (default: sum)",
            [&](Flag f) { o.ops = parse_ops(f); });
  add_value(app, "-r,--root", "RANK|all", "The root, where there is one (default: 0)", [&](Flag f) {
    o.root = std::nullopt;
    if (f.text != "all") o.root = static_cast<int>(parse_whole_number(f, 0, INT_MAX, ", or all"));
  });
}

CLI::App* add_bench(CLI::App& parent, BenchOptions& o) {
  CLI::App& app = *parent.add_subcommand("bench", "Time and check a collective, on its own or under a launcher");
  app.add_option_function<std::string>(
         "COLLECTIVE",
         [&](const std::string& name) {
           o.collective = parse_collective({"the collective", name});
         },
         collective_names())
      ->type_name("");
  add_options(app, placement_flags(o));
  add_sweep_flags(app, o);
  add_value(app, "-n,--iters", "N", "Timed calls (default: enough for a stable time)",
            [&](Flag f) { o.iterations = parse_whole_number(f, 1, kMaxIterations); });
  add_value(app, "-w,--warmup_iters", "N", "Untimed calls before those (default: 3)",
            [&](Flag f) { o.warmup_iterations = parse_whole_number(f, 0, kMaxIterations); });
  add_value(app, "-c,--check", "N", "Checked calls after those; 0 checks nothing (default: 1)",
            [&](Flag f) { o.check_iterations = parse_whole_number(f, 0, kMaxIterations); });
  add_value(app, "-G,--cudagraph", "N", "Capture the timed calls in a CUDA graph, and launch it N times (default: 0)",
            [&](Flag f) { o.graph_launches = parse_whole_number(f, 0, kMaxIterations); });
  app.add_flag("-R,--register", o.registered, "Register the buffers as windows");
  app.add_flag("--fresh", o.fresh, "Rewrite the input before each call, and time calls one at a time");
  app.add_flag("--json", o.json, "Print one JSON object instead of the table");
  add_value(app, "--plot", "FILE.svg", "Also draw latency and bandwidth", [&](Flag f) {
    if (!f.text.ends_with(".svg")) throw usage_error("--plot cannot be '{}'. Give a name that ends in .svg.", f.text);
    o.plot_path = f.text;
  });
  app.footer("Example: sennit bench all_reduce --ranks 2 -b 8 -e 64M -f 2");
  return &app;
}

void check_together(const BenchOptions& o) {
  if (!o.collective) throw usage_error("bench needs a collective: one of {}.", collective_names());
  check_placement(o);
  if (o.graph_launches > 0 && (o.fresh || o.device == Device::kHost)) {
    throw usage_error("--cudagraph does not go with {}. Drop one of them.", o.fresh ? "--fresh" : "--device host");
  }
}

void add_subcommand(CLI::App& parent, const Subcommand& subcommand) {
  CLI::App& app = *parent.add_subcommand(subcommand.name, subcommand.summary);
  add_options(app, subcommand.options);
  app.footer("Example: " + subcommand.example);
}

// The program starts at `--` or at the first word that is not one of run's flags.
std::vector<std::string> program_of(const CLI::App& run, const std::vector<std::string>& after_dashes,
                                    bool had_dashes) {
  std::vector<std::string> program = run.remaining();
  if (!program.empty() && program[0].starts_with('-')) {
    throw usage_error("run has no flag '{}'. See `sennit run --help`.", program[0]);
  }
  if (!program.empty() && had_dashes) program.emplace_back("--");
  program.insert(program.end(), after_dashes.begin(), after_dashes.end());
  if (program.empty()) throw usage_error("run needs a program, as in `sennit run -n 2 -- ./program`.");
  return program;
}

}  // namespace

Request parse_command_line(const std::vector<std::string>& arguments) {
  CLI::App app("Sennit: collective communication", "sennit");
  app.set_version_flag("--version", "sennit " + library_version(), "Print the version and exit");
  app.require_subcommand(0, 1);
  LaunchOptions run_options;
  BenchOptions bench_options;
  SettingsOptions settings_options;
  const CLI::App* run = add_run(app, run_options);
  const CLI::App* bench = add_bench(app, bench_options);
  const Subcommand others[] = {topo_command(),   plan_command(),     tune_command(), doctor_command(),
                               status_command(), diagnose_command(), trace_command()};
  for (const Subcommand& other : others) add_subcommand(app, other);
  CLI::App* settings = app.add_subcommand("settings", "List the library's settings with their current values");
  settings->add_flag("--markdown", settings_options.markdown, "Print the table of the manual instead");

  // CLI11 must not see a program's arguments, some of which it would take for its own syntax.
  const bool is_run = !arguments.empty() && arguments[0] == "run";
  const auto dashes = is_run ? std::find(arguments.begin(), arguments.end(), "--") : arguments.end();
  try {
    app.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), arguments.rend()));
  } catch (const CLI::CallForVersion& version) {
    return Text{fmt::format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return Text{app.help()};
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw usage_error("{}. See `sennit {}--help`.", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + ' ');
  }

  if (run->parsed()) {
    const bool had_dashes = dashes != arguments.end();
    run_options.program = program_of(*run, {dashes + had_dashes, arguments.end()}, had_dashes);
    return run_options;
  }
  if (bench->parsed()) {
    check_together(bench_options);
    return bench_options;
  }
  if (settings->parsed()) return settings_options;
  for (const Subcommand& other : others) {
    if (app.got_subcommand(other.name)) return other;
  }
  throw usage_error(
      "give a command: run, bench, topo, plan, tune, doctor, status, diagnose, trace or settings. See `sennit "
      "--help`.");
}

}  // namespace sennit::command
