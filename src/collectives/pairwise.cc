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
  // comes last, so that scratch is free until then.
  OperandList gather(std::span<const Team> teams, Holdings blocks) {
    const Team& team = teams.front();
    const std::span<const Team> inner = teams.subspan(1);
    const auto fold_squad = [&](Holdings held, Operand destination) {
      OperandList sources = inner.empty() ? OperandList{kInput} : gather(inner, held);
      if (inner.empty()) destination.loan = Loan::kAlways;
      if (const int block = held_at(held, team.place); block != kNoBlock) move(block, sources, {destination});
    };
    for_other_squads(team, blocks, 1, [&](Holdings held, int holder) { fold_squad(held, peer(holder)); });
    if (!inner.empty()) fold_squad(of_own_squad(team, blocks), kScratch);

    OperandList sources;
    for (int squad = 0; squad < team.count(); ++squad) {
      sources.push_back(squad != team.own ? peer(team.counterpart(squad)) : inner.empty() ? kInput : kScratch);
    }
    return sources;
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
      if (const int block = held_at(held, team.place); block != kNoBlock) {
        move(block, step.sources, step.destinations).finishes = step.finishes;
      }
    };
    for (int turn = 1; turn < team.count(); ++turn) {
      const int squad = (team.own + turn) % team.count();
      if (wants(team.squads[squad])) own.destinations.push_back(peer(ring[team.counterpart(squad)]));
    }
    spread_in_squad(of_own_squad(team, blocks), std::move(own));
    if (!wants(team.squad())) return;
    for_other_squads(team, blocks, -1, [&](Holdings held, int holder) {
      spread_in_squad(held, {0, {peer(ring[holder % seat_.size()])}, {}});
    });
  }

 private:
  const Seat& seat_;
};

// Each rank that `owns` finishes a block. The result goes to `root`, or to all if that is nobody.
template <class Owns>
Schedule fold_and_spread(const Seat& seat, Algorithm algorithm, int root, const Owns& owns) {
  std::vector<int> by_rank(seat.size()), by_position(seat.size());
  int blocks = 0;
  for (int rank = 0; rank < seat.size(); ++rank) {
    by_position[seat.graph.position[rank]] = by_rank[rank] = owns(rank) ? blocks++ : kNoBlock;
  }
  const int most_squads = has_one_block(algorithm) ? kSquadsForOneBlock : kMostSquads;
  const std::vector<Team> folding =
      sends_partial_sums(algorithm) ? teams_in_pairwise_order(seat, most_squads) : std::vector{team_of_all_ranks(seat)};
  Pairwise p(seat, blocks);
  Move finish{.block = 0, .sources = p.gather(folding, by_rank), .destinations = {}, .finishes = true};
  p.spread(teams_of_machines(seat, most_squads), by_position, std::move(finish), root);
  return p.build();
}

Schedule pairwise_reduce(const Seat& seat, Algorithm algorithm) {
  const RankGraph& graph = seat.graph;
  return fold_and_spread(seat, algorithm, seat.root, [&](int rank) {
    if (has_one_block(algorithm)) return rank == seat.root;
    // The root's machine must take in every result, so the others do the folding where they are enough to share it.
    const bool is_near_root = graph.machine_of(rank) == graph.machine_of(seat.root);
    if (graph.machines.size() > 3) return !is_near_root;
    return is_near_root || graph.machines.size() == 3 || !sends_partial_sums(algorithm);
  });
}

}  // namespace

Schedule pairwise_schedule(Algorithm algorithm, Collective collective, const Seat& seat) {
  if (collective == Collective::kReduce) return pairwise_reduce(seat, algorithm);
  if (collective == Collective::kAllReduce) {
    return fold_and_spread(seat, algorithm, kNobody, [&](int rank) { return rank == 0 || !has_one_block(algorithm); });
  }
  Pairwise p(seat, seat.size());
  const std::vector<int> own_blocks = RankGraph::in_rank_order(seat.size()).ring;
  p.finish(seat.rank, p.gather(teams_in_pairwise_order(seat, kMostSquads), own_blocks), {kOutput});
  return p.build();
}

}  // namespace sennit
