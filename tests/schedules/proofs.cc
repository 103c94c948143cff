#include "schedules/proofs.h"

#include <algorithm>
#include <set>

namespace sennit::verifier {

std::vector<Entry> catalogue() {
  std::vector<Entry> entries;
  for (int c = 0; c < kCollectiveCount; ++c) {
    for (int a = 0; a < kAlgorithmCount; ++a) {
      const Entry entry{static_cast<Algorithm>(a), static_cast<Collective>(c)};
      if (!is_point_to_point(entry.collective) && implements(entry.algorithm, entry.collective)) {
        entries.push_back(entry);
      }
    }
  }
  return entries;
}

std::vector<Entry> catalogue_with_data() {
  std::vector<Entry> entries = catalogue();
  std::erase_if(entries, [](const Entry& entry) { return entry.collective == Collective::kBarrier; });
  return entries;
}

std::string label_of(const Entry& entry) {
  return fmt::format("{}_{}", name_of(entry.algorithm), name_of(entry.collective));
}

RankGraph shuffled_graph(int ranks, Random& random) {
  std::vector<int> order = RankGraph::in_rank_order(ranks).ring;
  std::shuffle(order.begin(), order.end(), random);
  return RankGraph(std::move(order));
}

Call plain_call(Algorithm algorithm, Collective collective, int ranks, int chunks) {
  return make_call(algorithm, collective, RankGraph::in_rank_order(ranks), 0, chunks);
}

Call in_place(Call call) {
  call.in_place.assign(call.ranks(), true);
  return call;
}

Call uneven(Call call, Random& random) {
  if (call.collective == Collective::kBarrier) return call;
  for (int& chunks : call.chunks) chunks = pick(random, 4) == 0 ? 0 : 1 + pick(random, kManyChunks);
  const int n = call.ranks();
  for (int rank = 0; rank < n; ++rank) {
    call.in_place[rank] = pick(random, 2) == 0;
    if (!call.in_place[rank] || call.collective != Collective::kAllToAll) continue;
    for (int other = 0; other < n; ++other) call.chunks[other * n + rank] = call.chunks[rank * n + other];
  }
  return call;
}

Call unrolled(Call call) {
  for (Schedule& schedule : call.schedules) {
    for (Lane& lane : schedule.lanes) {
      std::vector<Repeat> steps;
      for (Move& move : unroll(schedule, lane)) steps.push_back({1, std::move(move)});
      lane.steps = std::move(steps);
    }
    schedule.ring.clear();
  }
  return call;
}

testing::AssertionResult proved(const Verdict& verdict) {
  return verdict.finding ? testing::AssertionFailure() << verdict.finding->text : testing::AssertionSuccess();
}

testing::AssertionResult rejected(const Verdict& verdict, Flaw flaw, std::string_view words) {
  if (!verdict.finding) return testing::AssertionFailure() << "the schedules were proved";
  const Finding& finding = *verdict.finding;
  if (finding.flaw == flaw && finding.text.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "flaw " << static_cast<int>(finding.flaw) << ": " << finding.text;
}

void expect_proofs(const Entry& entry, int ranks) {
  Random random(ranks);
  std::set<int> roots{0};
  if (has_root(entry.collective)) {
    roots.insert({ranks / 2, ranks - 1, pick(random, ranks)});
    for (int root = 0; ranks <= 9 && root < ranks; ++root) roots.insert(root);
  }
  const bool promises_pairwise = entry.algorithm == Algorithm::kOneShot || entry.algorithm == Algorithm::kTwoShot;
  for (const int root : roots) {
    const Call ordered =
        make_call(entry.algorithm, entry.collective, RankGraph::in_rank_order(ranks), root, kManyChunks);
    const Call shuffled =
        make_call(entry.algorithm, entry.collective, shuffled_graph(ranks, random), root, kManyChunks);
    const std::pair<const char*, Call> forms[] = {
        {"out of place", ordered}, {"in place", in_place(shuffled)}, {"uneven", uneven(shuffled, random)}};
    for (const auto& [form, call] : forms) {
      SCOPED_TRACE(fmt::format("{} ranks, root {}, {}", ranks, root, form));
      const Verdict verdict = verify(call);
      EXPECT_TRUE(proved(verdict));
      EXPECT_TRUE((verdict.single_pairwise_fold && verdict.pairwise_order) || !promises_pairwise);
    }
  }
}

}  // namespace sennit::verifier
