// `sennit bench`: what it measures and reports.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command/command.h"

namespace sennit::test {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Parsing fails unless the output is exactly one value.
Json report_of(const std::string& script, int status = 0) {
  const Outcome outcome = run(script + " --json");
  EXPECT_EQ(outcome.status, status) << script << '\n' << outcome.err;
  return Json::parse(outcome.out);
}

Json bench(const std::string& flags) { return report_of("sennit bench -n 1 -w 0 " + flags); }

// One field of every row, as JSON text.
std::string column(const Json& report, const std::string& pointer) {
  Json values = Json::array();
  for (const Json& row : report.at("results")) values.push_back(row.at(Json::json_pointer(pointer)));
  return values.dump();
}

TEST(Bench, ChecksEveryCollectiveAndUsesNcclTestsFormulas) {
  const struct {
    const char* name;
    int blocks;
    double bus_factor;
    size_t rows;
  } on_three_ranks[] = {{"all_reduce", 1, 4. / 3, 3}, {"all_gather", 3, 2. / 3, 3}, {"reduce_scatter", 3, 2. / 3, 3},
                        {"broadcast", 1, 1, 9},       {"reduce", 1, 1, 9},          {"alltoall", 3, 2. / 3, 3},
                        {"gather", 3, 2. / 3, 9},     {"scatter", 3, 2. / 3, 9},    {"sendrecv_perf", 1, 1, 3}};
  for (const auto& collective : on_three_ranks) {
    for (const char* memory : {"", "--register"}) {
      SCOPED_TRACE(fmt::format("{} {}", collective.name, memory));
      const Json report = bench(fmt::format("{} --ranks 3 -b 60 -e 600000 -f 100 -r all {}", collective.name, memory));
      EXPECT_EQ(report.at("wrong"), 0);
      EXPECT_EQ(report.at("registered"), *memory != '\0');
      ASSERT_EQ(report.at("results").size(), collective.rows);
      EXPECT_EQ(report.at("results").back().at("bytes"), 600000);
      for (const Json& row : report.at("results")) {
        const double bytes = row.at("bytes");
        const double gbps = bytes / row.at("time_us").get<double>() / 1000;
        EXPECT_EQ(row.at("count").get<double>() * 4 * collective.blocks, bytes);
        EXPECT_NEAR(row.at("algbw_gbps"), gbps, gbps * 1e-9);
        EXPECT_NEAR(row.at("busbw_gbps"), gbps * collective.bus_factor, gbps * 1e-9);
      }
    }
  }
}

TEST(Bench, ChecksEveryTypeAndOperationWhenEachHopRounds) {
  const Json report =
      report_of("SENNIT_ALGORITHM=ring sennit bench all_reduce --ranks 5 -b 20K -e 20K -n 1 -w 0 -d all -o all");
  EXPECT_EQ(report.at("results").size(), 8U * 9 + 6 * 6);
  EXPECT_EQ(report.at("wrong"), 0);
  for (const Json& row : report.at("results")) EXPECT_EQ(row.at("algorithm"), "ring");
}

TEST(Bench, DescribesTheRunInJson) {
  const Json report =
      report_of("SENNIT_PROTOCOL=staged sennit bench reduce --ranks 2 -e 8 -n 7 -r 1 -d half -o mulsum");
  const Json header = {
      {"format_version", 1}, {"collective", "reduce"}, {"ranks", 2}, {"device", "host"}, {"simulated", false}};
  for (const auto& [key, value] : header.items()) EXPECT_EQ(report.at(key), value) << key;
  EXPECT_NE(report.at("processes").at(0).at("pid"), report.at("processes").at(1).at("pid"));
  const Json row = {{"bytes", 8}, {"count", 4},      {"type", "float16"},    {"op", "premul_sum"}, {"root", 1},
                    {"wrong", 0}, {"iterations", 7}, {"protocol", "staged"}, {"transport", "shm"}};
  for (const auto& [key, value] : row.items()) EXPECT_EQ(report.at("results").at(0).at(key), value) << key;
  EXPECT_EQ(column(report, "/in_place/wrong"), "[0]");
}

TEST(Bench, StepsThroughSizesInWholeElements) {
  EXPECT_EQ(column(bench("all_reduce --ranks 1 -b 1K -e 0.25MiB -f 16"), "/bytes"), "[1024,16384,262144]");
  EXPECT_EQ(column(bench("all_reduce --ranks 1 --minbytes 10 --maxbytes 35 --stepbytes 10"), "/bytes"), "[8,20,28]");
  EXPECT_EQ(column(bench("all_gather --ranks 3 -b 0 -e 64"), "/bytes"), "[0,12,24,60]");
}

TEST(Bench, ChoosesRanksAndIterationsItself) {
  const Json report = report_of("sennit bench barrier");
  EXPECT_GE(report.at("ranks"), 2);
  EXPECT_GE(report.at("results").at(0).at("iterations"), 3);
  EXPECT_GT(report.at("results").at(0).at("time_us"), 0);
  EXPECT_EQ(column(report, "/in_place"), "[null]");
}

TEST(Bench, DrivesSeveralRanksFromEachProcess) {
  const Json report = bench("send_recv --ranks 4 -g 2 -b 64K -e 64K --register");
  const Json& ranks = report.at("processes");
  ASSERT_EQ(ranks.size(), 4U);
  EXPECT_EQ(ranks.at(0).at("pid"), ranks.at(1).at("pid"));
  EXPECT_NE(ranks.at(1).at("pid"), ranks.at(2).at("pid"));
  EXPECT_EQ(report.at("wrong"), 0);
}

TEST(Bench, TimesFreshCallsOneAtATime) {
  const Json report = report_of("sennit bench all_reduce --ranks 2 -b 256K -e 256K --fresh");
  EXPECT_EQ(report.at("fresh"), true);
  EXPECT_EQ(column(report, "/iterations"), "[41]");
  EXPECT_EQ(report.at("wrong"), 0);
}

TEST(Bench, BindsItsRanksUnlessToldNotTo) {
  if (std::stoi(run("nproc").out) < 2) GTEST_SKIP() << "binding shows only with two CPUs";
  const Json bound = bench("barrier --ranks 2").at("processes");
  EXPECT_TRUE(bound.at(0).at("cpu").is_number());
  EXPECT_NE(bound.at(0).at("cpu"), bound.at(1).at("cpu"));
  EXPECT_TRUE(bench("barrier --ranks 2 --bind none").at("processes").at(0).at("cpu").is_null());
}

std::vector<std::vector<std::string>> table_rows(const std::string& table) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : lines_of(table)) {
    if (!line.starts_with('#')) rows.push_back(words_of(line));
  }
  return rows;
}

TEST(Bench, PrintsNcclTestsColumnsAndTheAlgorithm) {
  const std::string table = run("SENNIT_ALGORITHM=ring sennit bench all_reduce --ranks 2 -b 1K -e 1K -n 2").out;
  const auto number = testing::MatchesRegex("[0-9]+\\.[0-9]+");
  EXPECT_THAT(table_rows(table), ElementsAre(ElementsAre("1024", "256", "float32", "sum", "-1", number, number, number,
                                                         "0", number, number, number, "0", "ring", testing::_)));
  EXPECT_THAT(table, AllOf(HasSubstr("real processes, host memory"), HasSubstr("# Out of bounds values : 0 OK\n")));
}

TEST(Bench, DoesNotCallUncheckedResultsRight) {
  const Json report = bench("all_reduce --ranks 2 -e 8 -c 0");
  EXPECT_TRUE(report.at("wrong").is_null());
  EXPECT_EQ(column(report, "/wrong") + column(report, "/in_place/wrong"), "[null][null]");
  const std::string table = run("sennit bench all_reduce --ranks 2 -e 8 -n 1 -c 0").out;
  EXPECT_EQ(table_rows(table).at(0).at(8), "N/A");
  EXPECT_THAT(table, Not(HasSubstr("OK")));
}

Json sabotaged(const std::string& how, const std::string& flags = "") {
  return report_of(fmt::format("SABOTAGE={} LD_PRELOAD='{}' ASAN_OPTIONS=verify_asan_link_order=0 "
                               "sennit bench all_reduce --ranks 2 -b 64K -e 64K -n 2 {}",
                               how, SENNIT_SABOTEUR, flags),
                   1);
}

TEST(Bench, FailsForOneWrongBitOnOneRank) {
  EXPECT_EQ(column(sabotaged("flip_bit", "-c 3"), "/wrong"), "[3]");
  const Json report = sabotaged("flip_bit_in_place");
  EXPECT_EQ(column(report, "/wrong") + column(report, "/in_place/wrong"), "[0][1]");
}

TEST(Bench, FailsForUnwrittenOrMisplacedOutput) {
  EXPECT_EQ(column(sabotaged("lose_output"), "/wrong"), "[16384]");
  EXPECT_GT(sabotaged("swap_halves").at("results").at(0).at("wrong"), 16000);
}

TEST(Bench, PlotsALatencyAndABandwidthCurveForEachSeries) {
  const Outcome outcome =
      run("sennit bench all_reduce --ranks 2 -b 0 -e 64 -n 1 -o sum,max --plot p.svg >table && cat p.svg");
  EXPECT_THAT(outcome.out,
              AllOf(testing::StartsWith("<svg "), testing::EndsWith("</svg>\n"), HasSubstr("Latency"),
                    HasSubstr("Bus bandwidth"), HasSubstr("float32 max, in place"), Not(HasSubstr("nan"))));
  std::vector<long> points;
  for (const std::string& line : lines_of(outcome.out)) {
    if (line.starts_with("<polyline")) points.push_back(std::count(line.begin(), line.end(), ','));
  }
  EXPECT_THAT(points, AllOf(testing::SizeIs(8), Each(5)));  // 4 B to 64 B
}

TEST(Bench, JoinsTheJobOfSennitRun) {
  const Json report = report_of("sennit run -n 3 -- sennit bench all_gather -e 1K -n 1");
  EXPECT_EQ(report.at("ranks"), 3);
  EXPECT_EQ(report.at("wrong"), 0);
}

TEST(Bench, StartsItsOwnRanksInASlurmBatchScript) {
  EXPECT_EQ(report_of("SLURM_PROCID=0 SLURM_NTASKS=4 sennit bench barrier --ranks 3 -n 1").at("ranks"), 3);
}

TEST(Bench, JoinsTheJobOfMpirun) {
  if (kSanitizedBuild) GTEST_SKIP() << "the release build covers mpirun";
  if (std::string_view(SENNIT_MPIRUN).empty()) {
    ASSERT_STRNE(std::getenv("CI"), "true") << "mpirun is missing";
    GTEST_SKIP() << "mpirun is not installed";
  }
  const std::string mpirun =
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " SENNIT_MPIRUN " --oversubscribe";
  const Json report = report_of(mpirun + " -n 3 sennit bench all_reduce -e 1K -n 1");
  EXPECT_EQ(report.at("ranks"), 3);
  EXPECT_EQ(report.at("wrong"), 0);
  EXPECT_EQ(run(mpirun + " -n 3 sennit bench all_reduce --ranks 3 2>&1 | grep -c 'Drop --ranks'").out, "1\n");
}

}  // namespace
}  // namespace sennit::test
