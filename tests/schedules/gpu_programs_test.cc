#include "collectives/gpu_programs.h"

#include "collectives/gpu_selection.h"
#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

// A rank allocates that room before it knows its rings.
TEST(GpuPrograms, RingsAndTreesFitTheRoomKeptForThem) {
  Random random(1);
  for (const int ranks : {1, 2, 3, 8, 16, 17, 33, gpu::kMostRanks}) {
    const int most = gpu::most_rings(ranks, gpu::layout_for(ranks, size_t{1} << 32));
    for (const int count : {1, most}) {
      std::vector<RankGraph> rings;
      while (std::ssize(rings) < count) rings.push_back(shuffled_graph(ranks, random));
      gpu::Programs programs(pick(random, ranks), ranks, 0);
      const size_t before = programs.tables().size();
      programs.add_routed(rings);
      EXPECT_LE(programs.tables().size() - before, gpu::Programs::most_routed_bytes(ranks, count)) << ranks;
      EXPECT_EQ(programs.find({.collective = Collective::kAllGather}, Algorithm::kRing).program.parts, count);
    }
  }
}

}  // namespace
}  // namespace sennit::verifier
