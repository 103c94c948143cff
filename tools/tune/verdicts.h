// What follows from races: a table's rows, and a report.
#pragma once

#include "tune/race.h"

namespace sennit::command {

// How much slower than the best forced choice the library's own pick may be, for --check.
inline constexpr double kCheckTolerance = 1.1;

bool rival_is_clearly_better(const Verdict& verdict);

// Replaces what `tuning` says of the measured sizes, which ascend. Each stands for those nearest to it.
void record_verdicts(sennit::Collective collective, std::span<const Verdict> verdicts, Tuning& tuning);

// Every line but a row begins with '#'.
std::string verdict_heading();
std::string verdict_row(sennit::Collective collective, const Verdict& verdict, bool is_check);

}  // namespace sennit::command
