// The reasoning about who is at fault, on made-up jobs.
#include "runtime/insight/blame.h"

#include <gmock/gmock.h>

#include "runtime/insight/snapshot.h"

namespace sennit {
namespace {

std::string by_number(int rank) { return "rank " + std::to_string(rank); }

// Each rank waits in call #5 for the one before it.
std::vector<Standing> stalled_ring(int size) {
  std::vector<Standing> standings(size);
  for (int rank = 0; rank < size; ++rank) {
    standings[rank] = {.condition = Condition::kWaiting, .latest = {5}, .stall = {{5}}};
    standings[rank].stall.await((rank + size - 1) % size);
  }
  return standings;
}

TEST(Blame, EveryRankOfARingFindsTheOneCauseWhateverItIs) {
  for (const Condition condition :
       {Condition::kRunning, Condition::kStopped, Condition::kUnreachable, Condition::kDead}) {
    for (const uint64_t latest : {4, 5}) {
      std::vector<Standing> standings = stalled_ring(40);
      standings[17] = {.condition = condition, .latest = {latest}};
      for (int rank = 0; rank < 40; ++rank) {
        if (rank == 17) continue;
        EXPECT_EQ(blame_stall(standings, rank, standings[rank].stall, by_number).culprits, std::vector{17});
      }
    }
  }
}

TEST(Blame, AStoppedRankOutweighsThoseThatAreLateAndOneThatIsAheadIsInnocent) {
  std::vector<Standing> standings = stalled_ring(8);
  standings[1] = {.condition = Condition::kStopped, .latest = {6}};
  standings[3] = standings[5] = {.condition = Condition::kRunning, .latest = {4}};
  const Blame late = blame_stall(standings, 7, standings[7].stall, by_number);
  EXPECT_EQ(late.culprits, (std::vector{3, 5}));
  EXPECT_THAT(late.text, testing::StartsWith("ranks 3, 5, which are busy elsewhere"));
  standings[3].condition = Condition::kStopped;
  EXPECT_EQ(blame_stall(standings, 7, standings[7].stall, by_number).culprits, std::vector{3});
}

TEST(Blame, AllButTheLargestCampAreTheMinorityAndATieHasNone) {
  EXPECT_EQ(blame_mismatch({{{0, 1}, {4}}, {{0, 2}, {0, 2, 3}}, {{0, 3}, {1}}}, by_number).culprits,
            (std::vector{1, 4}));
  const Blame tie = blame_mismatch({{{0, 1}, {1}}, {{0, 2}, {0}}}, by_number);
  EXPECT_EQ(tie.culprits, (std::vector{0, 1}));
  EXPECT_THAT(tie.text, testing::HasSubstr("Neither"));
}

TEST(Blame, ALongListOfRanksLeavesRoomForTheRest) {
  std::vector<int> odd;
  for (int rank = 1; rank < 1024; rank += 2) odd.push_back(rank);
  EXPECT_THAT(describe_ranks(odd, by_number),
              testing::AllOf(testing::SizeIs(testing::Lt(150U)), testing::EndsWith("(512 in all)")));
}

TEST(Snapshot, QuotesAnyBytesAsValidJson) {
  EXPECT_EQ(json_string("a\"\\\n\xc3\xa9\xff\xed\xa0\x80\xe2\x82"), "\"a\\\"\\\\ \xc3\xa9??????\"");
}

}  // namespace
}  // namespace sennit
