// The rings and trees across machines, on layouts of every kind.
#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

const std::vector<std::vector<uint64_t>> kMachineLayouts = {{0, 0, 1},
                                                            {0, 1, 1, 1},
                                                            {0, 0, 1, 1},
                                                            {0, 1, 2, 0, 1, 2},
                                                            {5, 5, 5, 3, 3, 4, 4, 4, 4, 4},
                                                            {0, 1, 2, 3, 4, 5, 0},
                                                            {0, 0, 1, 1, 2, 2, 3, 3, 4, 4}};

// The host's executor divides the depth of links by its slices, down to two.
TEST(AcrossMachines, EveryScheduleIsProvedOnLinksOfDepthTwo) {
  Random random(1);
  for (const std::vector<uint64_t>& layout : kMachineLayouts) {
    const RankGraph graph = RankGraph::across(layout);
    for (const Entry& entry : catalogue()) {
      for (int root = 0; root < (has_root(entry.collective) ? graph.size() : 1); ++root) {
        const Call call = make_call(entry.algorithm, entry.collective, graph, root, 3);
        const Call calls[] = {call, in_place(call), uneven(call, random)};
        ASSERT_TRUE(proved(verify(calls, 2)))
            << label_of(entry) << ", root " << root << ", " << testing::PrintToString(layout);
      }
    }
  }
}

TEST(AcrossMachines, EachBlockEntersEachOtherMachineOncePerPass) {
  for (const std::vector<uint64_t>& layout : kMachineLayouts) {
    const RankGraph graph = RankGraph::across(layout);
    for (const Entry& entry : catalogue()) {
      if (entry.algorithm != Algorithm::kRing && entry.algorithm != Algorithm::kTree) continue;
      const Call call = make_call(entry.algorithm, entry.collective, graph, has_root(entry.collective) ? 1 : 0, 1);
      std::vector<size_t> crossings(call.blocks());
      for (int rank = 0; rank < call.ranks(); ++rank) {
        for (const Lane& lane : call.schedules[rank].lanes) {
          for (const Move& move : unroll(call.schedules[rank], lane)) {
            for (const Operand& to : move.destinations)
              crossings[move.block.base] += is_link(to) && layout[to.peer.base] != layout[rank];
          }
        }
      }
      const size_t least = (entry.collective == Collective::kAllReduce ? 2 : 1) * (graph.machines.size() - 1);
      EXPECT_EQ(crossings, std::vector<size_t>(call.blocks(), least)) << label_of(entry);
    }
  }
}

}  // namespace
}  // namespace sennit::verifier
