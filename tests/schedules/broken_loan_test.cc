// Loans and races: schedules that are right when every message is copied, or in one order of the lanes, but not in all.
#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

using enum Algorithm;
using enum Collective;

Repeat copy(int block, OperandList sources, OperandList destinations) {
  return {1, {block, std::move(sources), std::move(destinations)}};
}

Repeat finish(int block, OperandList sources, OperandList destinations) {
  return {1, {block, std::move(sources), std::move(destinations), 1, true}};
}

// Two ranks and one block, with the given lanes.
Call pair_call(Collective collective, std::vector<Lane> first, std::vector<Lane> second) {
  Call call = plain_call(kOneShot, collective, 2);
  call.schedules[0].lanes = std::move(first);
  call.schedules[1].lanes = std::move(second);
  return call;
}

TEST(Loan, ThatIsOnlySafeOutOfPlaceRacesInPlace) {
  for (const Collective collective : {kAllReduce, kAllToAll}) {
    Call call = plain_call(kOneShot, collective, 3);
    move_of(call, 2, 0, 0).destinations[0].loan = Loan::kAlways;
    EXPECT_TRUE(proved(verify(call)));
    call.in_place = {true, true, false};
    EXPECT_TRUE(proved(verify(call)));
    call.in_place = {false, false, true};
    EXPECT_TRUE(rejected(verify(call), Flaw::kRace, "rank 2's"));
  }
}

// The write is ordered before the borrower's read, so clocks alone would see nothing.
TEST(Loan, MayNotBeOverwrittenBeforeItIsRead) {
  const auto call_with = [](Loan loan) {
    Call call = in_place(plain_call(kOneShot, kReduce, 3));
    call.schedules[0].lanes = {
        {0, {copy(0, {kInput}, {peer(1, loan)}), finish(0, {kInput, peer(1), peer(2)}, {kOutput, peer(2)})}}};
    call.schedules[1].lanes = {
        {0, {copy(0, {kInput}, {peer(0)}), copy(0, {peer(2)}, {kScratch}), copy(0, {peer(0)}, {kScratch})}}};
    call.schedules[2].lanes = {{0, {copy(0, {kInput}, {peer(0)}), copy(0, {peer(0)}, {peer(1)})}}};
    return call;
  };
  EXPECT_TRUE(proved(verify(call_with(Loan::kNever))));
  EXPECT_TRUE(rejected(verify(call_with(Loan::kAlways)), Flaw::kRace, "overwritten while on loan"));
}

TEST(Loan, IsOnlyForOneBlockOfTheInputOnALink) {
  const auto verdict_after = [](void (*change)(Move&)) {
    Call call = plain_call(kHalvingDoubling, kReduceScatter, 4);
    change(move_of(call, 0, 0, 0));
    return verify(call);
  };
  EXPECT_TRUE(rejected(verdict_after([](Move& m) { m.destinations[0].loan = Loan::kAlways; }), Flaw::kIllegalLoan,
                       "only a Move of span 1"));
  EXPECT_TRUE(rejected(verdict_after([](Move& m) { m.sources[0].loan = Loan::kAlways; }), Flaw::kIllegalLoan,
                       "a source is marked"));
  EXPECT_TRUE(rejected(verdict_after([](Move& m) {
                         m.destinations.push_back({Space::kScratch, 0, Loan::kAlways});
                       }),
                       Flaw::kIllegalLoan, "the scratch is marked"));
}

// Rank 1 sums for both, and rank 0 runs `lanes`.
Call answered_call(std::vector<Lane> lanes) {
  return pair_call(kAllReduce, std::move(lanes), {{0, {finish(0, {peer(0), kInput}, {peer(0), kOutput})}}});
}

Repeat lend(Loan loan = Loan::kAnswered) { return copy(0, {kInput}, {peer(1, loan)}); }
Repeat take_answer() { return copy(0, {peer(1)}, {kOutput}); }

TEST(AnsweredLoan, IsProvedWhenTheLaneCopiesTheAnswer) {
  EXPECT_TRUE(proved(verify(in_place(answered_call({{0, {lend(), take_answer()}}})))));
}

TEST(AnsweredLoan, MustComeBackToTheSameLane) {
  EXPECT_TRUE(proved(verify(answered_call({{0, {lend(Loan::kAlways)}}, {0, {take_answer()}}}))));
  EXPECT_TRUE(rejected(verify(answered_call({{0, {lend()}}, {0, {take_answer()}}})), Flaw::kBrokenAnswer,
                       "not to a later Move of this lane"));
}

TEST(AnsweredLoan, MayNotGoThroughScratch) {
  const Call call = answered_call({{0, {lend(), copy(0, {peer(1)}, {kScratch}), copy(0, {kScratch}, {kOutput})}}});
  EXPECT_TRUE(rejected(verify(call), Flaw::kBrokenAnswer, "must copy the answer"));
}

TEST(AnsweredLoan, RacesWithTheLendersOwnUseOfThatBlock) {
  const auto call_with = [](Loan loan, const Repeat& meanwhile) {
    return answered_call({{0, {lend(loan), meanwhile, take_answer()}}});
  };
  const Repeat read_input = copy(0, {kInput}, {kScratch}), write_output = copy(0, {kInput}, {kOutput});
  EXPECT_TRUE(proved(verify(in_place(call_with(Loan::kAlways, read_input)))));
  EXPECT_TRUE(rejected(verify(in_place(call_with(Loan::kAnswered, read_input))), Flaw::kRace, "rank 0's output"));
  EXPECT_TRUE(proved(verify(call_with(Loan::kAlways, write_output))));
  EXPECT_TRUE(rejected(verify(call_with(Loan::kAnswered, write_output)), Flaw::kRace, "rank 0's output"));
}

TEST(AnsweredLoan, RacesWithTheRestOfTheMoveThatLends) {
  const auto call_with = [](Loan loan) {
    return answered_call({{0, {copy(0, {kInput}, {peer(1, loan), kOutput}), take_answer()}}});
  };
  EXPECT_TRUE(proved(verify(call_with(Loan::kAlways))));
  EXPECT_TRUE(rejected(verify(call_with(Loan::kAnswered)), Flaw::kRace, "after rank 0, lane 0, move 0"));
}

// Rank 0 hears through rank 2 that rank 1 has answered, and then reads a block that holds the answer only if lent.
TEST(AnsweredLoan, LeavesItsBlockUndefinedUntilTheAnswerIsTaken) {
  const auto call_with = [](Loan loan) {
    Call call = in_place(plain_call(kOneShot, kReduce, 3));
    call.schedules[0].lanes = {
        {0, {lend(loan), copy(0, {peer(2)}, {kScratch}), copy(0, {kInput}, {kScratch}), take_answer()}}};
    call.schedules[1].lanes = {{0, {finish(0, {peer(0), kInput, peer(2)}, {peer(0), peer(2)})}}};
    call.schedules[2].lanes = {{0, {copy(0, {kInput}, {peer(1)}), copy(0, {peer(1)}, {peer(0)})}}};
    return call;
  };
  EXPECT_TRUE(proved(verify(call_with(Loan::kAlways))));
  EXPECT_TRUE(rejected(verify(call_with(Loan::kAnswered)), Flaw::kRace, "may or may not have been written"));
}

TEST(Race, IsFoundWhicheverLaneHappensToRunFirst) {
  const Lane writer{0, {copy(0, {kInput}, {kOutput})}}, sender{0, {copy(0, {kInput}, {kOutput, peer(1)})}};
  const std::vector<Lane> receiver{{0, {copy(0, {peer(0)}, {kOutput})}}};
  EXPECT_TRUE(rejected(verify(pair_call(kBroadcast, {writer, sender}, receiver)), Flaw::kRace, "writes chunk 0"));
  EXPECT_TRUE(rejected(verify(pair_call(kBroadcast, {sender, writer}, receiver)), Flaw::kRace, "writes chunk 0"));
}

// Only a message of block 1 tells rank 0 that its loan of block 0 has been read.
TEST(Race, AppearsInTheRoundWhereAShorterBlockIsSkipped) {
  Call call = in_place(plain_call(kTwoShot, kAllReduce, 2));
  call.schedules[0].lanes = {{0,
                              {lend(Loan::kAlways), finish(0, {kInput, peer(1)}, {kScratch}),
                               finish(1, {kInput, peer(1)}, {kOutput, peer(1)}), copy(0, {kScratch}, {kOutput})}}};
  call.schedules[1].lanes = {{0,
                              {copy(0, {kInput}, {peer(0)}), finish(0, {peer(0), kInput}, {kOutput}),
                               copy(1, {kInput}, {peer(0)}), copy(1, {peer(0)}, {kOutput})}}};
  for (const std::vector<int>& chunks : {std::vector{3, 3}, std::vector{1, 0}}) {
    call.chunks = chunks;
    EXPECT_TRUE(proved(verify(call)));
  }
  call.chunks = {3, 2};
  EXPECT_TRUE(rejected(verify(call), Flaw::kRace, "chunk 2 of rank 0's"));
}

// On a link of one slot, rank 0's second send cannot start until rank 1 has read the loan. On a deeper one it can.
TEST(Race, IsNotExcusedByWaitingForRoomOnALink) {
  const Repeat discard = copy(0, {peer(0)}, {kScratch});
  const auto call_with = [&](Loan loan) {
    return in_place(pair_call(kReduce, {{0, {lend(loan), lend(Loan::kNever), finish(0, {kInput, peer(1)}, {kOutput})}}},
                              {{0, {copy(0, {kInput}, {peer(0)}), discard, discard}}}));
  };
  EXPECT_TRUE(proved(verify(call_with(Loan::kNever), 1)));
  EXPECT_TRUE(rejected(verify(call_with(Loan::kAlways), 1), Flaw::kRace, "no message orders that"));
}

}  // namespace
}  // namespace sennit::verifier
