#include "schedules/mutation.h"

#include <algorithm>

#include "schedules/numeric_run.h"

namespace sennit::verifier {
namespace {

constexpr int kRunsOfASurvivor = 3;

// The Move to change.
struct Site {
  Schedule& schedule;
  std::vector<Repeat>& steps;
  int index;
  Random& random;

  Move& move() const { return steps[index].move; }
  OperandList& any_side() const { return pick(random, 2) == 0 ? move().sources : move().destinations; }
  Operand& any_of(OperandList& operands) const { return operands[pick(random, operands.size())]; }
  int other_than(int value, int choices) const { return (value + 1 + pick(random, choices - 1)) % choices; }
};

// Each returns false if it does not apply.

bool drop_move(const Site& s) {
  s.steps.erase(s.steps.begin() + s.index);
  return true;
}

bool drop_operand(const Site& s) {
  OperandList& side = s.any_side();
  side.erase(side.begin() + pick(s.random, side.size()));
  return true;
}

bool repeat_source(const Site& s) {
  s.move().sources = s.move().sources + s.any_of(s.move().sources);
  return true;
}

bool change_block(const Site& s) {
  if (s.schedule.blocks == 1) return false;
  s.move().block = s.other_than(s.move().block.base, s.schedule.blocks);
  return true;
}

bool change_span(const Site& s) {
  s.move().span += s.move().span > 1 ? -1 : 1;
  return std::ranges::any_of(s.move().sources, is_link) || std::ranges::any_of(s.move().destinations, is_link);
}

bool change_local_span(const Site& s) { return !change_span(s); }

bool change_peer(const Site& s) {
  Operand& operand = s.any_of(s.any_side());
  operand.peer = s.other_than(operand.peer.base, s.schedule.ranks);
  return operand.space == Space::kLink;
}

bool toggle_finishes(const Site& s) {
  s.move().finishes = !s.move().finishes;
  return true;
}

bool change_space(const Site& s) {
  Operand& operand = s.any_of(s.any_side());
  operand = {static_cast<Space>(s.other_than(static_cast<int>(operand.space), 4)), pick(s.random, s.schedule.ranks)};
  return true;
}

bool change_loan(const Site& s) {
  Operand& operand = s.any_of(s.move().destinations);
  operand.loan = static_cast<Loan>(s.other_than(static_cast<int>(operand.loan), 4));
  return operand.space == Space::kLink;
}

bool also_write_output(const Site& s) {
  s.move().destinations.push_back(kOutput);
  return true;
}

bool reorder_sources(const Site& s) {
  std::swap(s.move().sources.front(), s.move().sources.back());
  return s.move().sources.size() > 1;
}

bool run_twice(const Site& s) {
  s.steps[s.index].turns = 2;
  return true;
}

bool swap_with_next(const Site& s) {
  if (s.index + 1 == std::ssize(s.steps)) return false;
  std::swap(s.steps[s.index], s.steps[s.index + 1]);
  return true;
}

struct Mutation {
  const char* name;
  bool (*apply)(const Site&);
  bool may_be_harmless;
};

constexpr Mutation kMutations[] = {
    {"drop the Move", drop_move, false},
    {"drop an operand", drop_operand, false},
    {"repeat a source", repeat_source, false},
    {"change the block", change_block, false},
    {"change the span of a message", change_span, false},
    {"change a peer", change_peer, false},
    {"toggle finishes", toggle_finishes, false},
    {"change the span of a local copy", change_local_span, true},
    {"change a space", change_space, true},
    {"change a loan", change_loan, true},
    {"also write the output", also_write_output, true},
    {"reorder the sources", reorder_sources, true},
    {"run twice", run_twice, true},
    {"swap with the next", swap_with_next, true},
};

void judge(const Call& mutant, const Mutation& mutation, Random& random) {
  bool survives = true;
  for (const Call& call : {mutant, in_place(mutant)}) {
    if (verify(call).finding) {
      survives = false;
      continue;
    }
    for (int run = 0; run < kRunsOfASurvivor; ++run) {
      EXPECT_TRUE(runs_correctly(call, random)) << "proved, but wrong; in place: " << call.in_place[0];
    }
  }
  EXPECT_TRUE(!survives || mutation.may_be_harmless) << "not caught";
  // Shows that the second opinion can say no.
  if (mutation.apply == drop_move) {
    EXPECT_FALSE(runs_correctly(mutant, random));
  }
}

}  // namespace

void expect_mutants_caught(const Entry& entry, int ranks, unsigned seed) {
  Random random(seed);
  const RankGraph graph = shuffled_graph(ranks, random);
  const Call original = unrolled(make_call(entry.algorithm, entry.collective, graph, pick(random, ranks), 2));
  ASSERT_TRUE(proved(verify(original)));
  ASSERT_TRUE(runs_correctly(original, random) && runs_correctly(in_place(original), random));
  for (int rank = 0; rank < ranks; ++rank) {
    const std::vector<Lane>& lanes = original.schedules[rank].lanes;
    for (int lane = 0; lane < std::ssize(lanes); ++lane) {
      for (int move = 0; move < std::ssize(lanes[lane].steps); ++move) {
        for (const Mutation& mutation : kMutations) {
          Call mutant = original;
          Schedule& schedule = mutant.schedules[rank];
          if (!mutation.apply({schedule, schedule.lanes[lane].steps, move, random})) continue;
          SCOPED_TRACE(fmt::format("{} ranks, {}: {}", ranks, describe({0, rank, lane, move}), mutation.name));
          judge(mutant, mutation, random);
        }
      }
    }
  }
}

}  // namespace sennit::verifier
