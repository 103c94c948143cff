// What follows from races: a table's rows, and a report.
#pragma once

#include <span>

#include "bench/cases.h"
#include "collectives/choice.h"

namespace sennit::command {

struct Verdict {
  Case what;
  Choice own;  // its chunk and channels are not known
  double own_seconds = 0;
  std::optional<Choice> rival;  // the best of the others, if there are any

  // Over pairs of batches that had no part in choosing the rival.
  double ratio = 1;  // the median of the own pick's time over the rival's
  double share_lost = 0;
};

// How much slower than the best forced choice the library's own pick may be, for --check.
inline constexpr double kCheckTolerance = 1.1;

bool rival_is_clearly_better(const Verdict& verdict);

// Replaces what `tuning` says of the measured sizes, which ascend. Each stands for those nearest to it, and the last
// for all larger ones if it `is_open_ended`.
void record_verdicts(sennit::Collective collective, std::span<const Verdict> verdicts, bool is_open_ended,
                     Tuning& tuning);

// "ring staged, 16 KiB chunks, 4 channels"
std::string describe(const Choice& choice);

// Every line but a row begins with '#'.
std::string verdict_heading();
std::string verdict_row(sennit::Collective collective, const Verdict& verdict, bool is_check);

}  // namespace sennit::command
