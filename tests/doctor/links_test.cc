// Pairing and blame, on measurements that are made up.
#include <set>

#include "doctor/clinic.h"
#include "doctor/links/comparison.h"
#include "doctor/links/pairing.h"
#include "doctor/output.h"

namespace sennit::command::doctor {
namespace {

Seats seats_of(int machines, int ranks_each = 1, bool has_gpus = false) {
  Seats seats;
  for (int rank = 0; rank < machines * ranks_each; ++rank) {
    Seat& seat = seats.emplace_back();
    seat.machine = seat.kernel = rank / ranks_each;
    store_text(seat.host, fmt::format("h{}", seat.machine));
    if (has_gpus) store_text(seat.gpu, fmt::format("g{}", rank % ranks_each));
  }
  return seats;
}

// Makes a link worse. `pass` is 0 for the first test.
using Fault = std::function<void(Link& link, int pass)>;

Links measure_with(const Seats& seats, const Fault& fault, int passes = 1 + kRetests) {
  Links links;
  std::vector<Pair> pairs = choose_pairs(seats);
  for (int pass = 0; pass < passes; ++pass, pairs = pairs_to_retest(links, seats)) {
    for (const Pair& pair : pairs) {
      for (const Pair& way : {pair, Pair{pair.to, pair.from, pair.on_gpus}}) {
        const bool is_far = seats[way.from].machine != seats[way.to].machine;
        Link link{way, {}, {}, 10.0 + way.from % 3, 10};
        store_text(link.transport, is_far ? "tcp" : way.on_gpus ? "cuda_ipc" : "shm");
        fault(link, pass);
        record(links, link);
      }
    }
  }
  return links;
}

Findings verdict(const Seats& seats, const std::function<bool(const Link&)>& is_slow) {
  Findings found =
      judge_links(measure_with(seats, [&](Link& link, int) { link.gbps /= is_slow(link) ? 100 : 1; }), seats);
  std::erase_if(found, [](const Finding& one) { return one.level == Level::kPassed; });
  return found;
}

TEST(DoctorPairing, TakesEveryPairOfAFewMachinesOnce) {
  for (int machines = 2; machines <= 8; ++machines) {
    const std::vector<Pair> pairs = choose_pairs(seats_of(machines));
    EXPECT_EQ(pairs.size(), machines * (machines - 1) / 2);
    EXPECT_EQ(std::set(pairs.begin(), pairs.end()).size(), pairs.size());
  }
}

TEST(DoctorPairing, NeedsFewRoundsForALargeJobAndKeepsTheirPairsApart) {
  const Seats seats = seats_of(101, 8, true);
  const std::vector<Round> rounds = deal_rounds(choose_pairs(seats), seats);
  EXPECT_LT(rounds.size(), 100);
  std::set<int> on_network;
  for (const Round& round : rounds) {
    std::set<uint64_t> busy;
    for (const Pair& pair : round) {
      const std::set<uint64_t> own{seats[pair.from].machine, seats[pair.to].machine};
      for (const uint64_t machine : own) ASSERT_TRUE(busy.insert(machine).second);
      if (pair.on_gpus && own.size() == 2) on_network.insert({pair.from, pair.to});
    }
  }
  EXPECT_EQ(on_network.size(), seats.size());
}

TEST(DoctorPairing, TestsAGpuOnceAndSomeOfManyRanksOnAHost) {
  Seats seats = seats_of(1, 200);
  for (Seat& seat : seats) store_text(seat.gpu, "the same");
  EXPECT_THAT(choose_pairs(seats), AllOf(testing::SizeIs(4), testing::Each(testing::Field(&Pair::on_gpus, false))));
}

TEST(DoctorBlame, NamesTheMachineAndTheDirection) {
  for (const int machines : {3, 4, 30}) {
    const Seats seats = seats_of(machines);
    EXPECT_THAT(verdict(seats, [](auto&) { return false; }), IsEmpty());
    EXPECT_THAT(verdict(seats, [](auto& link) { return link.from == 1; }), Only(Level::kProblem, "h1 sends slowly"));
    EXPECT_THAT(verdict(seats, [](auto& link) { return link.to == 2; }), Only(Level::kProblem, "h2 receives slowly"));
    EXPECT_THAT(verdict(seats, [](auto& link) { return link.from == 0 || link.to == 0; }),
                Only(Level::kProblem, "h0 is slow to and from"));
  }
}

TEST(DoctorBlame, NamesSingleLinksBesideAMachine) {
  EXPECT_THAT(verdict(seats_of(2), [](auto& link) { return link.from == 1; }), Only(Level::kProblem, "from h1 to h0"));
  EXPECT_THAT(verdict(seats_of(6), [](auto& link) { return link.from == 0 || link.from * link.to == 15; }),
              ElementsAre(Is(Level::kProblem, "h0 sends"), Is(Level::kProblem, "h3 to h5 is slow, both ways")));
}

TEST(DoctorBlame, TellsAGpusRailFromItsMachine) {
  const Seats seats = seats_of(4, 2, true);
  const auto leaves = [&](const Link& link) { return link.on_gpus && link.from / 2 != link.to / 2; };
  EXPECT_THAT(verdict(seats, [&](auto& link) { return leaves(link) && link.from == 3; }),
              Only(Level::kProblem, "rank 3 (h1, GPU g1) sends"));
  EXPECT_THAT(verdict(seats, [&](auto& link) { return leaves(link) && link.from / 2 == 1; }),
              Only(Level::kProblem, "for GPUs: h1 sends"));
}

TEST(DoctorBlame, ComparesOnlyLikeWithLike) {
  const Seats seats = seats_of(1, 4, true);
  const Fault over_pcie = [](Link& link, int) {
    if (!link.on_gpus || link.from / 2 == link.to / 2) return;
    link.gbps /= 20;
    store_text(link.path, "SYS");
  };
  EXPECT_FALSE(has_problem(judge_links(measure_with(seats, over_pcie), seats)));
  EXPECT_TRUE(has_problem(verdict(seats, [](auto& link) { return link.on_gpus && link.from / 2 != link.to / 2; })));
}

TEST(DoctorBlame, FallsBackOnTheNominalRateOrSaysThatItCannotJudge) {
  Seats two = seats_of(2), four = seats_of(4);
  EXPECT_THAT(verdict(two, [](auto&) { return true; }), Only(Level::kUnchecked));
  for (Seats* seats : {&two, &four}) {
    for (Seat& seat : *seats) seat.tcp_gbps = 50;
    EXPECT_THAT(verdict(*seats, [](auto&) { return false; }), IsEmpty()) << "one stream need not fill a fast port";
  }
  EXPECT_THAT(verdict(two, [](auto&) { return true; }), Only(Level::kProblem, "the ports' rate is 400 Gb/s"));
  EXPECT_THAT(verdict(four, [](auto&) { return true; }), Only(Level::kProblem, "every link"));
}

TEST(DoctorBlame, FindsALongDelay) {
  const Seats seats = seats_of(3);
  const Fault delay = [](Link& link, int) { link.latency_us = link.from == 2 || link.to == 2 ? 5000 : 10; };
  EXPECT_THAT(judge_links(measure_with(seats, delay), seats), Only(Level::kProblem, "h2 is slow to and from"));
}

TEST(DoctorBlame, ForgivesNoise) {
  const Seats seats = seats_of(4);
  const Fault passing = [](Link& link, int pass) { link.gbps /= link.from == 1 && pass < kRetests ? 100 : 1; };
  const Fault spreading = [](Link& link, int pass) { link.gbps /= link.from == 1 || pass > 0 ? 100 : 1; };
  EXPECT_THAT(judge_links(measure_with(seats, passing), seats), Only(Level::kPassed));
  EXPECT_THAT(judge_links(measure_with(seats, spreading), seats), Only(Level::kUnchecked, "busy"));
  EXPECT_THAT(judge_links(measure_with(seats, passing, 2), seats), Only(Level::kUnchecked, "time ran out"));
}

TEST(DoctorReport, MergesEqualFindingsAndNamesTheHostsThatDiffer) {
  Report report{seats_of(3), {}, {}};
  const Finding fine{"memlock", Level::kPassed, "unlimited"}, low{"memlock", Level::kProblem, "64 KiB", "Raise it."};
  const Finding common{"ptrace", Level::kAdvice, "scope 1", "Lower it."};
  merge(report.findings, decode(encode({fine, common})), "h0");
  merge(report.findings, decode(encode({low, common})), "h1");
  for (int rank = 0; rank < 2; ++rank) merge(report.findings, decode(encode({fine, common})), "h2");
  EXPECT_EQ(report_text(report),
            "3 ranks on h0, h1, h2\n\n"
            "ok         memlock      [h0, h2] unlimited\n"
            "PROBLEM    memlock      [h1] 64 KiB\n"
            "                        -> Raise it.\n"
            "advice     ptrace       scope 1\n"
            "                        -> Lower it.\n\n"
            "Problems: 1. Advice: 1. Unchecked: 0.\n");
}

}  // namespace
}  // namespace sennit::command::doctor
