// `sennit doctor`. docs/doctor.md is its manual.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/settings.h"
#include "bench/start.h"
#include "doctor/links/comparison.h"
#include "doctor/links/rounds.h"
#include "doctor/roster.h"
#include "failure.h"
#include "launch/environment.h"
#include "report/report.h"
#include "report/words.h"
#include "subcommand.h"

namespace sennit::command {
namespace doctor {
namespace {

// Unless SENNIT_TIMEOUT says otherwise. Whoever runs this does not want to wait ten minutes for the diagnosis.
constexpr double kTimeoutSeconds = 60;

struct Options {
  std::optional<Device> device;
  double seconds = 60;
  bool json = false;
  bool is_own_rank = false;
};

// One rank's part. Whatever goes wrong becomes a finding.
class Examination {
 public:
  Examination(const Options& options, const Placement& placement) : options_(options), placement_(placement) {
    context_.is_users_job = !options.is_own_rank;
    context_.ignores_gpus = options.device == Device::kHost;
    context_.needs_gpus = options.device == Device::kCuda;
    if (!context_.ignores_gpus) context_.cuda = survey_gpus();
    try {
      subject_.emplace();
    } catch (const Error& error) {
      detection_error_ = error.what();
    }
  }

  int run() {
    try {
      const Job job("doctor", kTimeoutSeconds);
      examine(job);
    } catch (const Failure& failure) {
      if (!is_complete_) return give_up(failure.what());
      print_error(failure.what());
      return kExitFailure;
    }
    return has_problem(report_.findings) ? kExitFailure : 0;
  }

 private:
  Findings local_findings() {
    if (subject_) {
      subject_->context = context_;
      return check_machine(*subject_);
    }
    Finding finding = from_message(Level::kProblem, "no check was made, since detection failed: " + detection_error_,
                                   fmt::format("Correct {}, or unset it.", kTopoFileSetting.name));
    finding.check = "topology";
    return {finding};
  }

  void examine(const Job& job) {
    const Subject* subject = subject_ ? &*subject_ : nullptr;
    Roster roster = call_roll(job, subject, context_);
    gpu_ = std::move(roster.gpu);
    report_.findings = gather_findings(job, local_findings(), roster.seats);
    report_.seats = roster.seats;
    const size_t untested = test_links(job, subject, gpu_.get(), options_.seconds, report_);
    merge(report_.findings, judge_links(report_.links, report_.seats), "");
    if (untested > 0) {
      report_.findings.push_back({"links", Level::kUnchecked,
                                  fmt::format("time ran out for {}", counted(untested, "pair")), "Raise --seconds."});
    }
    is_complete_ = true;
    // No rank may exit before the report is out, since the launcher would then end rank 0.
    job.all_or_none([&] {
      if (job.process() == 0) print_output(rendered());
    });
  }

  // Without a communicator nothing can be merged, so each machine's first rank speaks for itself.
  int give_up(const std::string& error) {
    const bool has_met = report_.has_formed = !report_.seats.empty();
    if (has_met) {
      Findings links = judge_links(report_.links, report_.seats);
      std::erase_if(links, [](const Finding& one) { return one.level < Level::kAdvice; });
      merge(report_.findings, links, "");
    } else {
      store_text(report_.seats.emplace_back().host, host_name());
      merge(report_.findings, local_findings(), host_name());
    }
    report_.findings.push_back(
        {"job", Level::kProblem,
         fmt::format("{}: {}", has_met ? "the test of the links failed" : "the job did not form", error),
         "Mend what this names, and see that all ranks have the same SENNIT_ variables. SENNIT_LOG=info shows how they "
         "try to reach each other."});
    const bool speaks = placement_.rank == 0 || is_first_of_machine();
    if (placement_.rank == 0) {
      print_output(rendered());
    } else if (speaks && !has_met) {
      std::fputs(report_text(report_).c_str(), stderr);
    } else if (speaks || has_met) {
      print_error(fmt::format("rank {} on {}: {}", placement_.rank, host_name(), error));
    }
    // Exiting gets the others killed, perhaps before they have spoken. A rank that outlasts them has failed alone.
    if (placement_.failure_ends_job) sleep(speaks ? 1 : 3);
    if (!speaks && !has_met) std::fputs(report_text(report_).c_str(), stderr);
    return kExitFailure;
  }

  static bool is_first_of_machine() {
    for (const char* name : {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
      if (const char* value = variable(name)) return std::string_view(value) == "0";
    }
    return true;
  }

  std::string rendered() const {
    return options_.json ? report_json(report_, library_version()) : report_text(report_);
  }

  const Options& options_;
  const Placement placement_;
  Context context_;
  std::optional<Subject> subject_;
  std::string detection_error_;
  std::unique_ptr<Gpu> gpu_;  // it outlives the communicator that uses its stream
  Report report_;
  bool is_complete_ = false;
};

int run_doctor(const Options& options, const std::vector<std::string>& arguments) {
  const std::optional<Placement> placement = placement_from_environment();
  if (placement && (placement->size > 1 || options.is_own_rank)) {
    std::signal(SIGPIPE, SIG_IGN);  // rank 0 reports a closed pipe, instead of dying among peers that blame it
    return Examination(options, *placement).run();
  }
  unsetenv(kRootSetting.name);  // it is meant for jobs across machines, and may name another
  LaunchOptions job;
  job.ranks = std::max(2, options.device == Device::kHost ? 0 : count_gpus_apart());
  job.program_explains_failures = true;
  job.program = {own_path(), "doctor", kOwnRankFlag};
  job.program.insert(job.program.end(), std::ranges::find(arguments, "doctor") + 1, arguments.end());
  return launch(job);
}

}  // namespace
}  // namespace doctor

Subcommand doctor_command() {
  const auto o = std::make_shared<doctor::Options>();
  return {"doctor",
          "Check the machines and test their links, on its own or under a launcher",
          "mpirun -n 16 sennit doctor",
          {{"--device", "cuda|host", "cuda requires GPUs, and host leaves them out (default: those that there are)",
            [o](Flag f) { o->device = parse_device(f); }},
           {"--seconds", "SECONDS", "Start no test of a link after this time (default: 60)",
            [o](Flag f) { o->seconds = parse_seconds(f); }},
           {"--json", nullptr, "Print one JSON object instead of the report", [o](Flag) { o->json = true; }},
           {kOwnRankFlag, nullptr, "", [o](Flag) { o->is_own_rank = true; }}},
          [o](const std::vector<std::string>& arguments) { return doctor::run_doctor(*o, arguments); }};
}

}  // namespace sennit::command
