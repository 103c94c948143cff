#include "tune/verdicts.h"

#include <cmath>

#include "runtime/tuning/table.h"
#include "units.h"

namespace sennit::command {
namespace {

constexpr double kClearRatio = 1.05, kClearShare = 0.75;
constexpr size_t kAllLatencyBytes = 8;
constexpr const char* kVerdictColumns = "{:<15} {:>9}  {:<24} {:>10} {:>10} {:>6}  {}{}\n";

// CallShape::bytes.
uint64_t call_bytes(const Verdict& verdict) { return verdict.what.count * sizeof(float); }

uint64_t size_between(uint64_t low, uint64_t high) {
  return static_cast<uint64_t>(std::sqrt(static_cast<double>(low) * static_cast<double>(high)));
}

}  // namespace

bool rival_is_clearly_better(const Verdict& verdict) {
  return verdict.rival && verdict.ratio >= kClearRatio && verdict.share_lost >= kClearShare;
}

void record_verdicts(sennit::Collective collective, std::span<const Verdict> verdicts, bool is_open_ended,
                     Tuning& tuning) {
  const uint64_t first = call_bytes(verdicts.front()), last = call_bytes(verdicts.back());
  uint64_t from = first <= kAllLatencyBytes ? 0 : size_between(first / 2, first) + 1;
  const uint64_t end = is_open_ended ? UINT64_MAX : size_between(last, 2 * last);
  tuning::clear_sizes(tuning, collective, from, end);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const Verdict& verdict = verdicts[i];
    const uint64_t to = i + 1 < verdicts.size() ? size_between(call_bytes(verdict), call_bytes(verdicts[i + 1])) : end;
    if (rival_is_clearly_better(verdict)) {
      if (i > 0 && rival_is_clearly_better(verdicts[i - 1]) && verdicts[i - 1].rival == verdict.rival) {
        tuning.rows.back().to_bytes = to;
      } else {
        tuning.rows.push_back({collective, from, to, verdict.rival.value_or(verdict.own)});
      }
    }
    from = to + 1;
  }
}

std::string describe(const Choice& choice) {
  std::string text = fmt::format("{} {}", name_of(choice.algorithm), kProtocolNames[static_cast<int>(choice.protocol)]);
  if (choice.chunk_bytes != 0) text += fmt::format(", {} chunks", format_bytes(choice.chunk_bytes));
  if (choice.channels != 0) text += fmt::format(", {} channels", choice.channels);
  return text;
}

std::string verdict_heading() {
  return fmt::format(kVerdictColumns, "# collective", "size (B)", "own pick", "time (us)", "other (us)", "ratio",
                     "best other", "");
}

std::string verdict_row(sennit::Collective collective, const Verdict& verdict, bool is_check) {
  const auto microseconds = [](double seconds) { return fmt::format("{:.3f}", seconds * 1e6); };
  const bool is_marked = is_check ? verdict.ratio > kCheckTolerance : rival_is_clearly_better(verdict);
  return fmt::format(kVerdictColumns, name_of(collective), verdict.what.bytes, describe(verdict.own),
                     microseconds(verdict.own_seconds),
                     verdict.rival ? microseconds(verdict.own_seconds / verdict.ratio) : "-",
                     verdict.rival ? fmt::format("{:.2f}", verdict.ratio) : "-",
                     verdict.rival ? describe(*verdict.rival) : "-", is_marked ? " *" : "");
}

}  // namespace sennit::command
