#include "collectives/teams.h"

#include <algorithm>
#include <bit>

namespace sennit {
namespace {

// The pairwise tree splits a run here.
int left_size(Run run) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(run.size() - 1))); }

std::vector<Run> cut_run(Run run, int width) {
  std::vector<Run> pieces;
  for (int first = run.first; first < run.end; first += width)
    pieces.push_back({first, std::min(first + width, run.end)});
  return pieces;
}

// As many levels down the pairwise tree as give `most` subtrees at most, and split none that `stays_whole`.
template <class StaysWhole>
std::vector<Run> subtrees_of(Run run, int most, const StaysWhole& stays_whole) {
  int width = left_size(run);
  const auto resists = [&](Run piece) { return piece.size() > width / 2 && stays_whole(piece); };
  while (width > 1 && run.size() <= most * (width / 2) && std::ranges::none_of(cut_run(run, width), resists))
    width /= 2;
  return cut_run(run, width);
}

Team team_of(std::vector<Run> squads, int member) {
  const auto own = std::ranges::find_if(squads, [&](Run squad) { return squad.contains(member); });
  const int number = static_cast<int>(own - squads.begin()), place = member - own->first;
  return {std::move(squads), number, place};
}

bool is_on_one_machine(const RankGraph& graph, Run ranks) {
  for (int rank = ranks.first + 1; rank < ranks.end; ++rank) {
    if (!graph.share_machine(ranks.first, rank)) return false;
  }
  return true;
}

int local_subtrees_in(const RankGraph& graph, Run ranks) {
  if (is_on_one_machine(graph, ranks)) return 1;
  const int middle = ranks.first + left_size(ranks);
  return local_subtrees_in(graph, {ranks.first, middle}) + local_subtrees_in(graph, {middle, ranks.end});
}

}  // namespace

std::vector<Team> teams_in_pairwise_order(const Seat& seat, int most_squads) {
  const auto is_local = [&](Run ranks) { return is_on_one_machine(seat.graph, ranks); };
  std::vector<Team> teams;
  for (Run ranks{0, seat.size()}; ranks.size() > 1; ranks = teams.back().squad()) {
    teams.push_back(
        team_of(is_local(ranks) ? cut_run(ranks, 1) : subtrees_of(ranks, most_squads, is_local), seat.rank));
  }
  return teams;
}

// Machines are grouped as the ranks are above, so that equal aligned blocks use the same links both ways.
std::vector<Team> teams_of_machines(const Seat& seat, int most_squads) {
  const RankGraph& graph = seat.graph;
  const auto positions_of = [&](Run machines) {
    return Run{graph.position[graph.machines[machines.first].front()],
               graph.position[graph.machines[machines.end - 1].back()] + 1};
  };
  const int me = graph.position[seat.rank];
  std::vector<Team> teams;
  for (Run machines{0, static_cast<int>(graph.machines.size())}; machines.size() > 1;) {
    const std::vector<Run> groups = subtrees_of(machines, most_squads, [](Run) { return false; });
    std::vector<Run> squads(groups.size());
    std::ranges::transform(groups, squads.begin(), positions_of);
    machines = groups[teams.emplace_back(team_of(std::move(squads), me)).own];
  }
  if (const Run mates = teams.back().squad(); mates.size() > 1) teams.push_back(team_of(cut_run(mates, 1), me));
  return teams;
}

int count_local_subtrees(const RankGraph& graph) { return local_subtrees_in(graph, {0, graph.size()}); }

}  // namespace sennit
