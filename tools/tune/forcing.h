// Teams whose every call is run in one given way. The library takes that from a tuning table, so the candidates are
// measured as they would later be run.
#pragma once

#include <optional>
#include <string>

#include "bench/team.h"
#include "runtime/tuning/table.h"

namespace sennit::command {

// Empty for the library's own pick.
using Forced = std::optional<Choice>;

class Forcing {
 public:
  // `own_table` is the path of the table behind the library's own pick, or empty. All of it is collective.
  Forcing(const Job& job, const Team& team, tuning::System system, std::string own_table);

  // `anew` asks for memory that no earlier team had, since where links lie in the caches moves times by several
  // percent. It holds only on the host, where teams are cheap.
  std::shared_ptr<const Team> team_for(sennit::Collective collective, const Forced& choice, bool anew);
  void drop_teams() { teams_.clear(); }

  bool on_gpus() const { return team_.members()[0].gpu != nullptr; }
  tuning::Memory memory() const { return on_gpus() ? tuning::Memory::kCuda : tuning::Memory::kHost; }

 private:
  struct Kept {
    sennit::Collective collective;
    Forced choice;
    std::shared_ptr<const Team> team;
  };

  const Job& job_;
  const Team& team_;
  const tuning::System system_;
  const std::string own_table_;
  std::vector<Kept> teams_;
};

// Collective. As the first process sees it, which is the view that the library takes.
tuning::System detect_system(const Job& job);

}  // namespace sennit::command
