// What the tests of schedules share: the catalogue as a list, calls to vary and to break, and assertions on verdicts.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/verifier/verifier.h"

namespace sennit::verifier {

using Random = std::mt19937;
inline int pick(Random& random, size_t choices) { return static_cast<int>(random() % choices); }

// Enough to fill every link.
inline constexpr int kManyChunks = kLinkDepth + 2;

struct Entry {
  Algorithm algorithm;
  Collective collective;
};
// All that `implements` admits, but for send and recv.
std::vector<Entry> catalogue();
// The same without barriers.
std::vector<Entry> catalogue_with_data();
// "ring_all_reduce"
std::string label_of(const Entry& entry);
inline std::string entry_name(const testing::TestParamInfo<Entry>& info) { return label_of(info.param); }

RankGraph shuffled_graph(int ranks, Random& random);
// In rank order, with root 0.
Call plain_call(Algorithm algorithm, Collective collective, int ranks, int chunks = kManyChunks);
Call in_place(Call call);
// Each piece gets 0 to kManyChunks chunks, and each rank is in place or not.
Call uneven(Call call, Random& random);

// The same call with one Repeat for each Move and no ring, so that one Move can be changed alone.
Call unrolled(Call call);
inline bool is_link(const Operand& operand) { return operand.space == Space::kLink; }
inline Move& move_of(Call& call, int rank, int lane, int move) {
  return call.schedules.at(rank).lanes.at(lane).steps.at(move).move;
}
template <class Visit>
void for_each_move(Schedule& schedule, Visit visit) {
  for (Lane& lane : schedule.lanes) {
    for (Repeat& step : lane.steps) visit(step.move);
  }
}

testing::AssertionResult proved(const Verdict& verdict);
testing::AssertionResult rejected(const Verdict& verdict, Flaw flaw, std::string_view words);

// Out of place, in place, and uneven on shuffled rings; with every root up to 9 ranks, and four above that.
void expect_proofs(const Entry& entry, int ranks);

}  // namespace sennit::verifier
