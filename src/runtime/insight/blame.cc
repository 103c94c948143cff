#include "runtime/insight/blame.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "runtime/insight/call_text.h"

namespace sennit {
namespace {

constexpr size_t kMostCampsShown = 3;

// Only the gravest that any rank has counts.
enum class Guilt { kNone, kUnknown, kNotStarted, kHeldElsewhere, kLate, kLost };

Guilt guilt_of(const Standing& standing, uint64_t sequence, bool is_awaited) {
  const bool is_behind = standing.latest.sequence < sequence;
  switch (standing.condition) {
    case Condition::kWaiting:
      return Guilt::kNone;
    case Condition::kUnknown:
      return is_awaited ? Guilt::kUnknown : Guilt::kNone;
    case Condition::kRunning:
      if (!is_awaited && !is_behind) return Guilt::kNone;
      if (standing.elsewhere.stall) return Guilt::kHeldElsewhere;
      return is_behind || sequence == 0 ? Guilt::kLate : Guilt::kNotStarted;
    case Condition::kLeft:
      return is_awaited || is_behind ? Guilt::kLost : Guilt::kNone;
    default:
      return is_awaited || (sequence != 0 && standing.latest.sequence <= sequence) ? Guilt::kLost : Guilt::kNone;
  }
}

std::string describe_cause(const Standing& standing, Guilt guilt, int observer, bool of_transfers, bool is_plural) {
  const char* is = is_plural ? "are" : "is";
  if (guilt == Guilt::kUnknown) return "of which there is no word";
  if (guilt == Guilt::kHeldElsewhere)
    return fmt::format("which {} held up in {}", is, text_in(standing.elsewhere.text));
  std::string state = fmt::format("which {} busy elsewhere", is);
  if (guilt == Guilt::kNotStarted) state += ", with the call queued on a stream or done";
  if (standing.condition == Condition::kStopped) state = fmt::format("which {} stopped", is);
  if (standing.condition == Condition::kUnreachable) state = fmt::format("which rank {} cannot reach", observer);
  if (standing.condition == Condition::kAbsent) state = "which exited or destroyed the communicator";
  if (standing.condition == Condition::kLeft) state = "which destroyed the communicator";
  if (standing.condition == Condition::kDead) state = "which died or exited";
  return state + ", and " + describe_progress(standing, of_transfers);
}

// Those that the stall waits for, directly or through others. A collective also waits for all ranks that are behind.
std::set<int> awaited_by(std::span<const Standing> standings, const Stall& stall) {
  std::vector<int> open(stall.awaited().begin(), stall.awaited().end());
  for (int rank = 0; rank < std::ssize(standings); ++rank) {
    const Standing& standing = standings[rank];
    if (standing.condition == Condition::kWaiting && standing.latest.sequence < stall.what.sequence)
      open.push_back(rank);
  }
  std::set<int> reached;
  while (!open.empty()) {
    const int rank = open.back();
    open.pop_back();
    if (!reached.insert(rank).second || standings[rank].condition != Condition::kWaiting) continue;
    const std::span<const int16_t> next = standings[rank].stall.awaited();
    open.insert(open.end(), next.begin(), next.end());
  }
  return reached;
}

Blame blame_cycle(std::span<const Standing> standings, const std::set<int>& members, const DescribeRank& describe) {
  Blame blame{{members.begin(), members.end()}, ""};
  blame.text = describe_ranks(blame.culprits, describe) + ", and all of them wait for each other";
  const char* separator = ": ";
  for (const int rank : std::span(blame.culprits).first(std::min(members.size(), kMostCampsShown + 1))) {
    blame.text +=
        fmt::format("{}rank {} in {}", std::exchange(separator, ", "), rank, title_of(standings[rank].stall.what));
  }
  return blame;
}

}  // namespace

std::string describe_ranks(const std::vector<int>& ranks, const DescribeRank& describe) {
  constexpr size_t kLongest = 120;  // the cause and the remedy must still fit an error's text
  if (ranks.size() == 1) return describe(ranks[0]);
  std::string all = name_ranks(ranks);
  if (all.size() <= kLongest) return all;
  return fmt::format("{}, ... ({} in all)", all.substr(0, all.rfind(',', kLongest)), ranks.size());
}

std::string describe_progress(const Standing& standing, bool of_transfers) {
  if (standing.latest_transfer.sequence != 0 && (of_transfers || standing.latest.sequence == 0)) {
    return "whose latest send or receive is " + describe_call(standing.latest_transfer.call);
  }
  if (standing.latest.sequence == 0) return "of which no call is known";
  const bool is_fresh = standing.condition == Condition::kRunning || standing.condition == Condition::kLeft;
  return fmt::format("whose latest {}call is #{}, {}", is_fresh ? "" : "known ", standing.latest.sequence,
                     describe_call(standing.latest.call));
}

Blame blame_stall(std::span<const Standing> standings, int rank, const Stall& stall, const DescribeRank& describe) {
  const std::set<int> awaited = awaited_by(standings, stall);
  const bool of_transfers = stall.what.sequence == 0;
  std::map<Guilt, std::vector<int>> guilty;
  for (int other = 0; other < std::ssize(standings); ++other) {
    if (other != rank)
      guilty[guilt_of(standings[other], stall.what.sequence, awaited.contains(other))].push_back(other);
  }
  if (guilty.empty() || guilty.rbegin()->first == Guilt::kNone) return blame_cycle(standings, awaited, describe);
  const auto& [guilt, culprits] = *guilty.rbegin();
  std::map<std::pair<uint64_t, std::string>, std::vector<int>> alike;  // those furthest behind first
  for (const int culprit : culprits) {
    const Standing& standing = standings[culprit];
    alike[{standing.latest.sequence, describe_cause(standing, guilt, rank, of_transfers, false)}].push_back(culprit);
  }
  Blame blame{culprits, ""};
  size_t shown = 0;
  for (const auto& [key, ranks] : alike) {
    if (shown++ == kMostCampsShown) return {culprits, blame.text + "; and for others"};
    blame.text += fmt::format("{}{}, {}", shown == 1 ? "" : "; and for ", describe_ranks(ranks, describe),
                              describe_cause(standings[ranks[0]], guilt, rank, of_transfers, ranks.size() > 1));
  }
  return blame;
}

Blame blame_mismatch(const Camps& camps, const DescribeRank& describe) {
  std::vector<std::pair<RecordedCall, std::vector<int>>> sorted(camps.begin(), camps.end());
  std::ranges::sort(sorted, {}, [](const auto& camp) { return std::pair(camp.second.size(), camp.second[0]); });
  const size_t count = sorted.size();
  const bool has_majority = count > 1 && sorted[count - 2].second.size() < sorted.back().second.size();
  Blame blame;
  for (size_t i = 0; i < count; ++i) {
    const auto& [call, ranks] = sorted[i];
    if (i + 1 < count || !has_majority) blame.culprits.insert(blame.culprits.end(), ranks.begin(), ranks.end());
    if (i >= kMostCampsShown && i + 1 < count) continue;
    blame.text +=
        fmt::format("{}{} called {}", i == 0 ? "" : "; ", describe_ranks(ranks, describe), describe_call(call));
  }
  std::ranges::sort(blame.culprits);
  const auto by_number = [](int rank) { return name_ranks({rank}); };
  blame.text += has_majority ? fmt::format(". In the minority: {}.", describe_ranks(blame.culprits, by_number))
                             : ". Neither is in the minority.";
  return blame;
}

}  // namespace sennit
