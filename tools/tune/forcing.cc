#include "tune/forcing.h"

#include <cstdlib>

#include "base/descriptor.h"
#include "base/settings.h"
#include "failure.h"
#include "report/report.h"
#include "topology/detect/detect.h"

namespace sennit::command {

Forcing::Forcing(const Job& job, const Team& team, tuning::System system, std::string own_table)
    : job_(job), team_(team), system_(std::move(system)), own_table_(std::move(own_table)) {}

std::shared_ptr<const Team> Forcing::team_for(sennit::Collective collective, const Forced& choice, bool anew) {
  const bool is_kept = !anew || on_gpus();
  for (const Kept& kept : teams_) {
    if (is_kept && kept.collective == collective && kept.choice == choice) return kept.team;
  }
  const Descriptor file = create_shared_memory("sennit-candidate", 0);
  const std::string path = choice ? fmt::format("/proc/self/fd/{}", file.get()) : own_table_;
  if (choice) {
    tuning::Table table{system_, {}};
    table.section(memory(), team_.ranks()).rows = {{collective, 0, UINT64_MAX, *choice}};
    job_.all_or_none([&] { write_file(path, text_of(table)); });
  }
  setenv(kTuningFileSetting.name, path.c_str(), 1);
  auto team = std::make_shared<const Team>(job_, team_);
  if (is_kept) teams_.push_back({collective, choice, team});
  return team;
}

tuning::System detect_system(const Job& job) {
  std::string text;
  job.all_or_none([&] {
    if (job.process() == 0) text = text_of(tuning::Table{tuning::System::of(topo::this_machine()), {}});
  });
  const size_t bytes = text.size();
  text.resize(job.gather(&bytes)[0]);
  require(sennit_broadcast(text.data(), text.data(), text.size(), SENNIT_UINT8, 0, job.comm(), SENNIT_BLOCKING));
  return tuning::parse_table(text, "the description of this machine").system;
}

}  // namespace sennit::command
