// The test of a job's links.
#pragma once

#include "bench/job.h"
#include "doctor/checks/checks.h"
#include "doctor/output.h"

namespace sennit::command::doctor {

// Collective. No round starts after `seconds`. Every rank's report gets the links as they are measured, so that they
// outlast a failure. Returns how many pairs were left untested.
size_t test_links(const Job& job, const Subject* subject, const Gpu* gpu, double seconds, Report& report);

}  // namespace sennit::command::doctor
