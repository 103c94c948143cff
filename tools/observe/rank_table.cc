#include "observe/rank_table.h"

#include <algorithm>

#include "report/words.h"
#include "runtime/insight/call_text.h"

namespace sennit::command::observe {

std::string heading_of(const Snapshot& snapshot) {
  return fmt::format("communicator {}{}, {}", snapshot.communicator,
                     snapshot.name.empty() ? "" : " " + json_string(snapshot.name), counted(snapshot.size, "rank"));
}

DescribeRank describer_of(const Snapshot& snapshot) {
  return [&snapshot](int rank) {
    const auto found = snapshot.ranks.find(rank);
    return found == snapshot.ranks.end() ? name_ranks({rank})
                                         : fmt::format("rank {} ({})", rank, found->second.whereabouts);
  };
}

std::string current_call(const Standing& standing) {
  const NumberedCall& call = standing.stall ? standing.stall.what : standing.latest;
  if (call.sequence != 0) return fmt::format("#{} {}", call.sequence, describe_call(call.call));
  if (standing.stall) return title_of(call);
  return standing.latest_transfer.sequence != 0 ? describe_call(standing.latest_transfer.call) : "none";
}

std::string table_of(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (std::string& line : aligned(rows)) {
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' '; }, ' ');
    text += "  " + line + "\n";
  }
  return text;
}

std::optional<Blame> blame_longest_stall(const Snapshot& snapshot, double least_seconds) {
  std::vector<Standing> standings(snapshot.size);
  for (const auto& [rank, sighting] : snapshot.ranks) standings[rank] = sighting.standing;
  const auto longest = std::ranges::max_element(standings, {}, [](const Standing& standing) {
    return standing.condition == Condition::kWaiting && standing.stall ? standing.stall.milliseconds / 1e3 : -1;
  });
  const Stall& stall = longest->stall;
  if (longest->condition != Condition::kWaiting || !stall || stall.milliseconds / 1e3 < least_seconds)
    return std::nullopt;
  const auto rank = static_cast<int>(longest - standings.begin());
  Blame blame = blame_stall(standings, rank, stall, describer_of(snapshot));
  blame.text = fmt::format("rank {}'s {} has waited {:.1f} s for {}.", rank, title_of(stall.what),
                           stall.milliseconds / 1e3, blame.text);
  return blame;
}

}  // namespace sennit::command::observe
