// What the ranks of a job tell each other before the links are tested.
#pragma once

#include "bench/job.h"
#include "doctor/checks/checks.h"
#include "doctor/links/link.h"

namespace sennit::command::doctor {

struct Roster {
  Seats seats;
  std::unique_ptr<Gpu> gpu;  // this rank's, if it has one
};

// Collective. Also fills in what the job knows of `context`. A machine's ranks take its GPUs in turn.
Roster call_roll(const Job& job, const Subject* subject, Context& context);

// Collective. Everyone's, merged.
Findings gather_findings(const Job& job, const Findings& own, const Seats& seats);

}  // namespace sennit::command::doctor
