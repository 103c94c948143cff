// The nested teams in which pairwise.cc reduces across machines.
#pragma once

#include <vector>

#include "collectives/builder.h"

namespace sennit {

// A rank has a link to each other squad of each of its teams. A single block passes through one rank, so it has fewer.
inline constexpr int kMostSquads = 8;
inline constexpr int kSquadsForOneBlock = 4;

// Of ranks, or of positions on the ring.
struct Run {
  int size() const { return end - first; }
  bool contains(int member) const { return first <= member && member < end; }

  int first;
  int end;
};

// As one member sees it.
struct Team {
  int count() const { return static_cast<int>(squads.size()); }
  int first() const { return squads.front().first; }
  bool has_only_single_ranks() const { return squads.back().end - first() == count(); }
  const Run& squad() const { return squads[own]; }
  // The member of another squad that stands in for this one.
  int counterpart(int other) const { return squads[other].first + place % squads[other].size(); }

  std::vector<Run> squads;  // consecutive
  int own;
  int place;  // in its squad
};

// These list a rank's teams, starting with that of all ranks. Each next one is its squad in the one before, and its
// squad in the last is itself alone. They require several machines.

// Runs of ranks. A pairwise fold over a team's squads is a subtree of the pairwise fold over all ranks.
std::vector<Team> teams_in_pairwise_order(const Seat& seat, int most_squads);
// Runs of positions. Squads are whole machines, or the ranks of one.
std::vector<Team> teams_of_machines(const Seat& seat, int most_squads);

// How many of the pairwise tree's subtrees lie within a machine, and in no larger one that does. With an aligned
// power-of-two block of ranks on each machine, there is one for each.
int count_local_subtrees(const RankGraph& graph);

}  // namespace sennit
