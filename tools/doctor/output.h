// The report, for people and for programs. docs/doctor.md promises the JSON fields.
#pragma once

#include "doctor/finding.h"
#include "doctor/links/link.h"

namespace sennit::command::doctor {

struct Report {
  Seats seats;  // only this process's, if the job did not form
  Findings findings;
  Links links;
  bool has_formed = true;
};

std::string report_text(const Report& report);
std::string report_json(const Report& report, const std::string& version);

}  // namespace sennit::command::doctor
