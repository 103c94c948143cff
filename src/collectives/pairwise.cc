// Reductions across machines in the pairwise order of docs/arithmetic.md.
//
// The ranks form nested teams. A team reduce-scatters as two-shot does, with its squads in the place of ranks: each
// squad folds its share of a block by the same method, and sends that one partial sum to the block's holder. The teams
// are subtrees of the pairwise tree, so the sum is that of a single fold. Results spread the same way backwards,
// through teams of machines. A rank deals only with those at its own place in other squads, so a block keeps to one
// rail.
#include <algorithm>
#include <span>

#include "collectives/algorithms.h"
#include "collectives/teams.h"

namespace sennit {
namespace {

// For each member of a team, the block that it holds. Members past the end hold none.
using Holdings = std::span<const int>;
constexpr int kNoBlock = -1;

int held_at(Holdings blocks, int place) { return place < std::ssize(blocks) ? blocks[place] : kNoBlock; }

Holdings slice(Holdings blocks, int first, int count) {
  blocks = blocks.subspan(std::min<size_t>(first, blocks.size()));
  return blocks.first(std::min<size_t>(count, blocks.size()));
}

// Calls `visit(holdings, counterpart)` for the other squads, a run of as many members as this rank's squad at a time.
template <class Visit>
void for_other_squads(const Team& team, Holdings blocks, int direction, const Visit& visit) {
  for (int turn = 1; turn < team.count(); ++turn) {
    const Run squad = team.squads[Index(team.own, direction).at(turn, team.count())];
    for (int first = squad.first; first < squad.end; first += team.squad().size()) {
      visit(slice(blocks, first - team.first(), std::min(team.squad().size(), squad.end - first)), first + team.place);
    }
  }
}

Holdings of_own_squad(const Team& team, Holdings blocks) {
  return slice(blocks, team.squad().first - team.first(), team.squad().size());
}

class Pairwise : public Builder {
 public:
  Pairwise(const Seat& seat, int blocks) : Builder(seat, blocks), seat_(seat) { keep_one_scratch_block(); }

  // Makes the partial sums of the first team's squads, and returns the sources of this rank's fold of them. Its own
  // comes last, so that scratch is free until then. Where every squad is one rank, the inputs themselves travel.
  Move gather(std::span<const Team> teams, Holdings blocks) {
    if (teams.empty()) return {0, {kInput}, {}};
    const Team& team = teams.front();
    const bool has_partials = !team.has_only_single_ranks();
    const auto fold_squad = [&](Holdings held, Operand destination) {
      Move step = gather(teams.subspan(1), held);
      if (!has_partials) destination.loan = Loan::kAlways;
      step.destinations = {destination};
      step.partials.out = has_partials;
      add(held_at(held, team.place), std::move(step));
    };
    for_other_squads(team, blocks, 1, [&](Holdings held, int holder) { fold_squad(held, peer(holder)); });
    if (has_partials) fold_squad(of_own_squad(team, blocks), kScratch);

    Move fold{.block = 0, .sources = {}, .destinations = {}, .partials = {.in = has_partials, .out = false}};
    for (int squad = 0; squad < team.count(); ++squad) {
      fold.sources.push_back(squad != team.own ? peer(team.counterpart(squad)) : has_partials ? kScratch : kInput);
    }
    return fold;
  }

  void add(int block, Move step) {
    if (block == kNoBlock) return;
    step.block = block;
    move(block, {}, {}) = std::move(step);
  }

  // Brings the first team's blocks to all of its members, or only to `root`. Teams count along the ring here. `own` is
  // the Move that brings this rank its block, to which each team adds destinations.
  void spread(std::span<const Team> teams, Holdings blocks, Move own, int root) {
    const std::vector<int>& ring = seat_.graph.ring;
    const Team& team = teams.front();
    const auto wants = [&](const Run& squad) { return root == kNobody || squad.contains(seat_.graph.position[root]); };
    const auto spread_in_squad = [&](Holdings held, Move step) {
      if (wants(team.squad()) && teams.size() > 1) return spread(teams.subspan(1), held, std::move(step), root);
      if (wants(team.squad())) step.destinations.push_back(kOutput);
      add(held_at(held, team.place), std::move(step));
    };
    for (int turn = 1; turn < team.count(); ++turn) {
      const int squad = (team.own + turn) % team.count();
      if (wants(team.squads[squad])) own.destinations.push_back(peer(ring[team.counterpart(squad)]));
    }
    spread_in_squad(of_own_squad(team, blocks), std::move(own));
    if (!wants(team.squad())) return;
    for_other_squads(team, blocks, -1, [&](Holdings held, int holder) {
      // A place past the end of a short squad holds no block, and makes no Move.
      spread_in_squad(held, {0, {peer(ring[holder % seat_.size()])}, {}});
    });
  }

 private:
  const Seat& seat_;
};

// Each rank that `owns` finishes a block. The result goes to `root`, or to all if that is nobody.
template <class Owns>
Schedule fold_and_spread(const Seat& seat, int most_squads, int root, const Owns& owns) {
  std::vector<int> by_rank(seat.size()), by_position(seat.size());
  int blocks = 0;
  for (int rank = 0; rank < seat.size(); ++rank) {
    by_position[seat.graph.position[rank]] = by_rank[rank] = owns(rank) ? blocks++ : kNoBlock;
  }
  Pairwise p(seat, blocks);
  Move last = p.gather(teams_in_pairwise_order(seat, most_squads), by_rank);
  last.finishes = true;
  p.spread(teams_of_machines(seat, most_squads), by_position, std::move(last), root);
  return p.build();
}

}  // namespace

// From aligned blocks of ranks, each block crosses between machines as often as on a ring.
Schedule pairwise_all_reduce(const Seat& seat) {
  return fold_and_spread(seat, kMostSquads, kNobody, [](int) { return true; });
}

Schedule pairwise_reduce_scatter(const Seat& seat) {
  Pairwise p(seat, seat.size());
  Move last = p.gather(teams_in_pairwise_order(seat, kMostSquads), RankGraph::in_rank_order(seat.size()).ring);
  last.destinations = {kOutput};
  last.finishes = true;
  p.add(seat.rank, std::move(last));
  return p.build();
}

// The root's machine must take in every result, so it folds all beside one other machine, and nothing beside many.
Schedule pairwise_reduce(const Seat& seat) {
  const RankGraph& graph = seat.graph;
  const bool folds_at_root = count_local_subtrees(graph) == 2, folds_elsewhere = graph.machines.size() > 3;
  return fold_and_spread(seat, kMostSquads, seat.root, [&](int rank) {
    return graph.share_machine(rank, seat.root) ? !folds_elsewhere : !folds_at_root;
  });
}

Schedule pairwise_tree_all_reduce(const Seat& seat) {
  return fold_and_spread(seat, kSquadsForOneBlock, kNobody, [](int rank) { return rank == 0; });
}

Schedule pairwise_tree_reduce(const Seat& seat) {
  return fold_and_spread(seat, kSquadsForOneBlock, seat.root, [&](int rank) { return rank == seat.root; });
}

}  // namespace sennit
