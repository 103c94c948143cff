// The same mistakes, made in every family of algorithms.
#include <algorithm>

#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

using enum Algorithm;
using enum Collective;

class Broken : public testing::TestWithParam<Algorithm> {
 protected:
  // Rank 0 begins by sending one block of its input, in every family.
  Move& first_send() { return move_of(call_, 0, 0, 0); }
  Operand& first_link() { return first_send().destinations[0]; }

  template <class Visit>
  void for_all_moves(Visit visit) {
    for (Schedule& schedule : call_.schedules) for_each_move(schedule, visit);
  }

  // The lane that sends to rank 0, or a new one if none does.
  Lane& lane_to_rank_0(int rank, int channel) {
    std::vector<Lane>& lanes = call_.schedules[rank].lanes;
    for (Lane& lane : lanes) {
      for (const Repeat& step : lane.steps) {
        for (const Operand& to : step.move.destinations) {
          if (lane.channel == channel && is_link(to) && to.peer.base == 0) return lane;
        }
      }
    }
    return lanes.emplace_back(Lane{channel, {}});
  }

  Call call_ = unrolled(plain_call(GetParam(), kAllReduce, 3));
};
INSTANTIATE_TEST_SUITE_P(, Broken, testing::Values(kOneShot, kTwoShot, kRing, kTree, kHalvingDoubling),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(Broken, ALinkNamedTwiceIsMalformed) {
  first_send().destinations = first_send().destinations + first_link();
  EXPECT_TRUE(rejected(verify(call_), Flaw::kMalformed, "twice"));
}

TEST_P(Broken, AnOutputThatTheRankLacksIsAbsent) {
  call_ = plain_call(GetParam(), GetParam() == kHalvingDoubling ? kReduceScatter : kReduce, 3);
  move_of(call_, 1, 0, 0).destinations.push_back(kOutput);
  EXPECT_TRUE(rejected(verify(call_), Flaw::kAbsentBlock, "this rank has no such output"));
}

TEST_P(Broken, TheInputMayNotBeWritten) {
  first_send().destinations.push_back(kInput);
  EXPECT_TRUE(rejected(verify(call_), Flaw::kInputWritten, "rank 0, lane 0, move 0"));
}

TEST_P(Broken, ScratchMayNotBeLent) {
  first_send().sources = {kScratch};
  first_link().loan = Loan::kAlways;
  EXPECT_TRUE(rejected(verify(call_), Flaw::kIllegalLoan, "whose one source is the input"));
}

TEST_P(Broken, TwoLanesMayNotShareALink) {
  std::vector<Lane>& lanes = call_.schedules[0].lanes;
  lanes.push_back({0, {lanes[0].steps[0]}});
  EXPECT_TRUE(rejected(verify(call_), Flaw::kSharedLink, "as does rank 0, lane 0"));
}

TEST_P(Broken, AnExtraSendIsLeftOver) {
  call_.schedules[0].lanes[0].steps[0].turns = 2;
  EXPECT_TRUE(rejected(verify(call_), Flaw::kUnmatchedMessage, "is left over"));
}

TEST_P(Broken, AMissingSendLeavesAReceiveUnmatched) {
  first_link() = kScratch;
  EXPECT_TRUE(rejected(verify(call_), Flaw::kUnmatchedMessage, "is never sent"));
}

TEST_P(Broken, SendingAnotherBlockOrSpanIsAMismatchEvenAtEqualLengths) {
  if (call_.blocks() == 1) call_ = unrolled(plain_call(GetParam(), kReduceScatter, 3));
  first_link().loan = Loan::kNever;
  first_send().span = 2;
  EXPECT_TRUE(rejected(verify(call_), Flaw::kLengthMismatch, "sends span 2"));
  first_send().span = 1;
  ++first_send().block.base;
  EXPECT_TRUE(rejected(verify(call_), Flaw::kLengthMismatch, "but rank 0, lane 0, move 0"));
}

TEST_P(Broken, AnAnsweredLoanNeedsAnAnswerThatIsOnlyCopied) {
  first_link().loan = Loan::kAnswered;
  call_.schedules[0].lanes[0].steps.back().move.destinations.push_back(kScratch);
  EXPECT_TRUE(rejected(verify(call_), Flaw::kBrokenAnswer, "rank 0, lane 0, move 0"));
}

// Each rank runs all its Moves of a channel backwards, in one lane. The messages still pair up.
TEST_P(Broken, ReceivingBeforeSendingDeadlocks) {
  for_all_moves([](Move& move) {
    for (Operand& destination : move.destinations) destination.loan = Loan::kNever;
  });
  for (Schedule& schedule : call_.schedules) {
    std::vector<Lane> backwards{{0, {}}, {1, {}}};
    for (const Lane& lane : schedule.lanes) {
      std::vector<Repeat>& steps = backwards[lane.channel].steps;
      steps.insert(steps.begin(), lane.steps.rbegin(), lane.steps.rend());
    }
    schedule.lanes = backwards;
  }
  EXPECT_TRUE(rejected(verify(call_), Flaw::kDeadlock, "waits for a message from"));
}

TEST_P(Broken, SendingTheOutputFirstWorksOnlyInPlace) {
  first_send().sources = {kOutput};
  for (Operand& destination : first_send().destinations) destination.loan = Loan::kNever;
  EXPECT_TRUE(proved(verify(in_place(call_))));
  EXPECT_TRUE(rejected(verify(call_), Flaw::kUnwritten, "reads chunk 0 of the output before it is written"));
}

TEST_P(Broken, ASecondLaneThatReadsTheInputRacesOnlyInPlace) {
  call_.schedules[1].lanes.push_back({0, {{1, {0, {kInput}, {kScratch}}}}});
  EXPECT_TRUE(proved(verify(call_)));
  EXPECT_TRUE(rejected(verify(in_place(call_)), Flaw::kRace, "(in place), and no message orders that after"));
}

TEST_P(Broken, AForgottenContributionIsAWrongResult) {
  for_each_move(call_.schedules[1], [](Move& move) {
    if (move.finishes) std::erase_if(move.sources, std::not_fn(is_link));
  });
  EXPECT_TRUE(rejected(verify(call_), Flaw::kWrongResult, "finishes a sum that lacks rank"));
}

// Rank 0 gets rank 1's input once more, and adds it to a sum that is complete.
TEST_P(Broken, ARepeatedContributionIsAWrongResult) {
  call_ = unrolled(plain_call(GetParam(), GetParam() == kHalvingDoubling ? kReduceScatter : kReduce, 3));
  Lane& lane = call_.schedules[0].lanes[0];
  const auto last = std::ranges::find_if(lane.steps, [](const Repeat& step) { return step.move.finishes; });
  last->move.finishes = false;
  const Index block = last->move.block;
  lane.steps.push_back({1, {block, {kOutput, peer(1)}, {kOutput}, 1, true}});
  lane_to_rank_0(1, lane.channel).steps.push_back({1, {block, {kInput}, {peer(0)}}});
  EXPECT_TRUE(rejected(verify(call_), Flaw::kWrongResult, "counts rank 1 twice"));
}

TEST_P(Broken, ASumMustBeFinished) {
  for_all_moves([](Move& move) { move.finishes = false; });
  EXPECT_TRUE(rejected(verify(call_), Flaw::kWrongFinish, "that no Move finishes"));
}

TEST_P(Broken, ASumMustBeFinishedOnlyOnce) {
  std::vector<Repeat>& steps = call_.schedules[0].lanes.back().steps;
  steps.push_back({1, {steps.back().move.block, {kOutput}, {kOutput}, 1, true}});
  EXPECT_TRUE(rejected(verify(call_), Flaw::kWrongFinish, "which is already finished"));
}

// Rank 0 ends by replacing a block with a sum of its own, which is complete too, but in an order that no family uses.
TEST_P(Broken, ARankMayNotSumInAnOrderOfItsOwn) {
  const int block = call_.blocks() - 1, channel = call_.schedules[0].lanes.back().channel;
  for (const int rank : {1, 2}) lane_to_rank_0(rank, channel).steps.push_back({1, {block, {kInput}, {peer(0)}}});
  call_.schedules[0].lanes.back().steps.push_back({1, {block, {peer(2), kInput, peer(1)}, {kOutput}, 1, true}});
  EXPECT_TRUE(rejected(verify(call_), Flaw::kRanksDiffer, "(r2+r0+r1)"));
}

TEST(BrokenBarrier, ARankThatNobodyHearsLetsTheOthersLeaveEarly) {
  for (const Algorithm algorithm : {kOneShot, kRing, kHalvingDoubling}) {
    Call call = unrolled(plain_call(algorithm, kBarrier, 5));
    for_each_move(call.schedules[2], [](Move& move) { move.destinations = {kOutput}; });
    const auto is_rank_2 = [](const Operand& source) { return is_link(source) && source.peer.base == 2; };
    for (Schedule& schedule : call.schedules) {
      for_each_move(schedule, [&](Move& move) { std::ranges::replace_if(move.sources, is_rank_2, kOutput); });
    }
    EXPECT_TRUE(rejected(verify(call), Flaw::kEarlyExit, "can leave with no word from rank")) << name_of(algorithm);
  }
}

}  // namespace
}  // namespace sennit::verifier
