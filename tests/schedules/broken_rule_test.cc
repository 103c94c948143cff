// The rules that need a particular collective or size to show, the findings' texts, and bad questions.
#include <functional>

#include "base/error.h"
#include "schedules/proofs.h"

namespace sennit::verifier {
namespace {

using enum Algorithm;
using enum Collective;

TEST(Finding, NamesTheCallRankLaneMoveAndBlock) {
  Call broken = unrolled(plain_call(kRing, kAllReduce, 4));
  move_of(broken, 2, 0, 1).sources[1] = kOutput;
  const Verdict verdict = verify(std::vector{plain_call(kTree, kBroadcast, 4), broken});
  EXPECT_TRUE(
      rejected(verdict, Flaw::kUnwritten,
               "all_reduce #1: rank 2, lane 0, move 1, block 0: reads chunk 0 of the output before it is written."));
  const Place at = verdict.finding.value_or(Finding{}).place;
  EXPECT_EQ((std::vector{at.call, at.rank, at.lane, at.move, at.block}), (std::vector{1, 2, 0, 1, 0}));
}

TEST(Form, SchedulesThatNoExecutorCouldRunAreMalformed) {
  const std::pair<const char*, void (*)(Schedule&)> cases[] = {
      {"is for 4 ranks, not 3", [](Schedule& s) { s.ranks = 4; }},
      {"has 0 blocks, not 3", [](Schedule& s) { s.blocks = 0; }},
      {"does not hold each rank once", [](Schedule& s) { s.ring[0] = 1; }},
      {"does not hold each rank once", [](Schedule& s) { s.ring[0] = 7; }},
      {"does not hold each rank once", [](Schedule& s) { s.ring.push_back(0); }},
      {"may not use channel 2", [](Schedule& s) { s.lanes[0].channel = kPointToPointChannel; }},
      {"has -1 turns", [](Schedule& s) { s.lanes[0].steps[1].turns = -1; }},
      {"needs a source", [](Schedule& s) { s.lanes[0].steps[0].move.sources.clear(); }},
      {"the span is 0", [](Schedule& s) { s.lanes[0].steps[0].move.span = 0; }},
      {"the span is 4, not from 1 to 3", [](Schedule& s) { s.lanes[0].steps[0].move.span = 4; }},
      {"with a ring has only span 1", [](Schedule& s) { s.lanes[0].steps[1].move.span = 2; }},
      {"all_gather only copies", [](Schedule& s) { s.lanes[0].steps[1].move.sources.push_back(kOutput); }},
      {"sends to its own rank", [](Schedule& s) { s.lanes[0].steps[0].move.destinations[0] = peer(1); }},
  };
  for (const auto& [words, change] : cases) {
    Call call = plain_call(kRing, kAllGather, 3);
    change(call.schedules[1]);
    EXPECT_TRUE(rejected(verify(call), Flaw::kMalformed, words)) << words;
  }
}

TEST(Form, AFoldHasOneLocalSourceAtMost) {
  Call call = plain_call(kOneShot, kReduce, 2);
  call.schedules[0].lanes[0].steps = {{1, {0, {peer(1)}, {kScratch}}},
                                      {1, {0, {kInput, kScratch}, {kOutput}, 1, true}}};
  EXPECT_TRUE(rejected(verify(call), Flaw::kMalformed, "one source at most that is not a link"));
}

TEST(Form, ASendStaysOffTheCollectivesLinks) {
  Call call = make_transfer(RankGraph::in_rank_order(2), 0, 1, 1);
  for (Schedule& schedule : call.schedules) schedule.lanes[0].channel = 0;
  EXPECT_TRUE(rejected(verify(call), Flaw::kMalformed, "send may not use channel 0"));
}

TEST(Form, EachCollectiveHasOnlyItsOwnBuffers) {
  struct Case {
    Collective collective;
    int rank, block;
    Operand source;
    const char* words;
  };
  for (const Case& c :
       {Case{kBroadcast, 1, 0, kInput, "no such input"}, Case{kReduce, 1, 0, kOutput, "no such output"},
        Case{kAllGather, 1, 2, kInput, "no such input"}, Case{kGather, 0, 2, kInput, "no such input"},
        Case{kGather, 1, 1, kOutput, "no such output"}, Case{kScatter, 1, 1, kInput, "no such input"},
        Case{kScatter, 0, 1, kOutput, "no such output"}, Case{kReduceScatter, 1, 2, kOutput, "no such output"},
        Case{kAllGather, 1, 2, kScratch, "the length is the input's"}}) {
    Call call = plain_call(kOneShot, c.collective, 3);
    call.schedules[c.rank].lanes[0].steps.push_back({1, {c.block, {c.source}, {kScratch}}});
    EXPECT_TRUE(rejected(verify(call), Flaw::kAbsentBlock, c.words)) << name_of(c.collective);
  }
}

TEST(Scratch, BelongsToOneLane) {
  Call call = plain_call(kOneShot, kBroadcast, 1);
  const Repeat save{1, {0, {kInput}, {kScratch}}}, restore{1, {0, {kScratch}, {kOutput}}};
  call.schedules[0].lanes = {{0, {save, restore}}};
  EXPECT_TRUE(proved(verify(call)));
  call.schedules[0].lanes = {{0, {save}}, {1, {restore}}};
  EXPECT_TRUE(rejected(verify(call), Flaw::kUnwritten, "of the scratch"));
}

TEST(AllToAll, ABlockFromAnotherRankIsNotTheBlockForIt) {
  Call call = plain_call(kOneShot, kAllToAll, 3);
  call.schedules[0].lanes[0].steps.push_back({1, {2, {kInput}, {kOutput}}});
  EXPECT_TRUE(rejected(verify(call), Flaw::kWrongBlock,
                       "moves rank 2's block for rank 0, but the input holds rank 0's block for rank 2"));
}

TEST(AllToAll, InPlaceABlockMustLeaveBeforeItsReplacementArrives) {
  Call call = plain_call(kOneShot, kAllToAll, 2);
  std::swap(call.schedules[0].lanes[0].steps.front(), call.schedules[0].lanes[0].steps.back());
  EXPECT_TRUE(proved(verify(call)));
  EXPECT_TRUE(rejected(verify(in_place(call)), Flaw::kWrongBlock, "the input holds rank 1's block for rank 0"));
}

TEST(Result, AnOutputThatNoMoveWritesIsWrong) {
  Call call = plain_call(kOneShot, kGather, 3);
  move_of(call, 0, 0, 0).destinations = {kScratch};
  EXPECT_TRUE(rejected(verify(call), Flaw::kWrongResult, "rank 0, block 0: no Move writes chunk 0"));
}

TEST(Result, InPlaceAnUntouchedInputIsNotTheResult) {
  for (const auto& [collective, words] :
       {std::pair{kAllToAll, "rank 0's data, not rank 1's"}, std::pair{kAllReduce, "a sum that lacks rank 1"}}) {
    Call call = in_place(plain_call(kOneShot, collective, 2));
    for (Schedule& schedule : call.schedules) schedule.lanes.clear();
    EXPECT_TRUE(rejected(verify(call), Flaw::kWrongResult, words));
  }
}

// Both ranks send `count` messages before they take any.
Call burst(int count) {
  Call call = plain_call(kOneShot, kAllReduce, 2);
  for (int rank = 0; rank < 2; ++rank) {
    std::vector<Repeat>& steps = call.schedules[rank].lanes[0].steps;
    steps[0].turns = count;
    steps.insert(steps.begin() + 1, {count - 1, {0, {peer(1 - rank)}, {kScratch}}});
  }
  return call;
}

TEST(Deadlock, ALinkHoldsExactlyItsDepth) {
  EXPECT_TRUE(proved(verify(burst(kLinkDepth))));
  EXPECT_TRUE(rejected(verify(burst(kLinkDepth + 1)), Flaw::kDeadlock, "a cycle of 2 lanes, on links of depth 4"));
}

TEST(Deadlock, IsBlamedOnTheCallThatHasIt) {
  const Call sound = plain_call(kRing, kBroadcast, 2), stuck = burst(kLinkDepth + 1);
  EXPECT_TRUE(rejected(verify(std::vector{sound, stuck, sound}), Flaw::kDeadlock, "all_reduce #1: "));
}

TEST(BackToBack, ACallMayNotLeaveAMessageForTheNextToTake) {
  Call first = plain_call(kOneShot, kBroadcast, 2, 1), second = first;
  first.schedules[0].lanes[0].steps[0].turns = 2;
  second.schedules[1].lanes[0].steps[0].turns = 2;
  EXPECT_TRUE(rejected(verify(std::vector{first, second}), Flaw::kUnmatchedMessage, "broadcast #0: rank 0"));
}

TEST(Question, ThatMakesNoSenseIsAnErrorAndNotAFinding) {
  const RankGraph graph = RankGraph::in_rank_order(2);
  const std::pair<const char*, std::function<void(Call&)>> cases[] = {
      {"no schedules", [](Call& c) { c.schedules.clear(); }},
      {"the root is 2", [](Call& c) { c.root = 2; }},
      {"`chunks` has 3 entries", [](Call& c) { c.chunks.pop_back(); }},
      {"has -1 chunks", [](Call& c) { c.chunks[0] = -1; }},
      {"`in_place` has 0 entries", [](Call& c) { c.in_place.clear(); }},
      {"as many chunks as it gets back", [](Call& c) { c = in_place(c), c.chunks[1] = 1; }},
      {"together with its send", [](Call& c) { c.collective = kRecv; }},
      {"a barrier's pieces", [](Call& c) { c = plain_call(kRing, kBarrier, 2), c.chunks[0] = 1; }},
      {"the link depth is 0", [](Call& c) { verify(c, 0); }},
      {"nothing to verify", [](Call&) { verify(std::vector<Call>{}); }},
      {"cannot share links",
       [](Call& c) {
         verify(std::vector{c, plain_call(kRing, kBarrier, 3)});
       }},
      {"there is no tree gather", [](Call&) { plain_call(kTree, kGather, 2); }},
      {"use make_transfer", [](Call&) { plain_call(kOneShot, kSend, 2); }},
      {"a local copy", [&](Call&) { make_transfer(graph, 1, 1, 1); }},
      {"the receiver is 2", [&](Call&) { make_transfer(graph, 1, 2, 1); }},
  };
  for (const auto& [words, change] : cases) {
    try {
      Call call = plain_call(kOneShot, kAllToAll, 2);
      change(call);
      verify(call);
      ADD_FAILURE() << "accepted: " << words;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace sennit::verifier
