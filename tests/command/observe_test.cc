// `sennit diagnose`, `sennit status` and `sennit trace`, on real jobs.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "command/command.h"
#include "network/cluster.h"
#include "observe/reading.h"

namespace sennit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Json = nlohmann::json;

const std::string kPatient = "sennit run -n 4 --grace 0.2 -- " SENNIT_PATIENT " ";
const std::string kStoredDumps = SENNIT_STORED_DUMPS;

std::string failing(const std::string& ailment) {
  return "SENNIT_RECORDER_DIR=dumps/new SENNIT_TIMEOUT=" + std::string(ailment == "stops" ? "1.5 " : "60 ") + kPatient +
         ailment + " >log 2>&1; ";
}

Json json_from(const std::string& script) {
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out);
}

TEST(Diagnose, NamesTheCulpritOfEachKindOfFailureAlsoWithDumpsMissingOrCutShort) {
  for (const auto& [ailment, words] : std::map<std::string, std::string>{
           {"dies", "died"}, {"stops", "is stopped"}, {"hangs", "busy elsewhere"}, {"miscounts", "1025 x float32"}}) {
    const Json report =
        json_from(failing(ailment) +
                  "grep -q 'sennit diagnose /.*dumps/new' log && rm -f dumps/*/*rank[12].jsonl && "
                  "truncate -s -20 dumps/*/*rank3.jsonl && sennit diagnose dumps --json")["communicators"];
    ASSERT_EQ(report.size(), 1U) << ailment;
    EXPECT_EQ(report[0]["culprits"], Json({2})) << report;
    EXPECT_THAT(report[0]["cause"].get<std::string>(), HasSubstr(words));
    EXPECT_EQ(report[0]["missing"], Json({1, 2}));
    EXPECT_EQ(report[0]["cut_short"], Json({3}));
  }
}

TEST(Diagnose, ReadsStoredDumpsOfVersionOneAndFindsTheCulpritWithoutTheirVerdicts) {
  EXPECT_THAT(run("sennit diagnose " + kStoredDumps).out,
              AllOf(HasSubstr("\"dp\", 4 ranks, at 2026-12-25 20:08:30 UTC\n  Culprit: rank 2 (node-a, pid"),
                    HasSubstr("ranks 0-1, 3  "), HasSubstr("#5 all_reduce of 1025 x float32")));
  for (const char* edit :
       {"/^{.failure/d", "s/$/\\r/; 1s/^/\\xef\\xbb\\xbf/", "s/^{.call/{\"new\":[],\"call/; 2i{\"newer\":1}"}) {
    const Json report =
        json_from("cp " + kStoredDumps + "/* . && sed -i '" + edit + "' *.jsonl && sennit diagnose . --json");
    EXPECT_EQ(report["communicators"][0]["culprits"], Json({2})) << edit;
    EXPECT_EQ(report["communicators"][0]["cut_short"], Json::array()) << edit;
  }
}

TEST(Diagnose, ExplainsWhatItCannotRead) {
  expect_one_error("sennit diagnose", 2, "folder of the dumps");
  expect_one_error("sennit diagnose nowhere", 2, "No such file");
  expect_one_error("sennit diagnose .", 2, "holds no dump");
  expect_one_error(R"(echo '{"format":"sennit-recorder","version":2}' >a.jsonl; sennit diagnose .)", 2, "newer Sennit");
  EXPECT_THAT(run("cp " + kStoredDumps + "/* .; : >empty.jsonl; sennit diagnose .").out,
              AllOf(HasSubstr("Culprit: rank 2"), HasSubstr("Not read: ./empty.jsonl")));
}

TEST(Recorder, ADumpReadsBackWholeAndAnyDamageOnlyShortensIt) {
  namespace observe = command::observe;
  const std::string text = observe::contents_of(observe::files_in(kStoredDumps, ".jsonl").at(0), 1 << 20);
  EXPECT_EQ(text_of(observe::read_snapshots(text).at(0)), text);
  const size_t header = text.find('\n');
  for (size_t at = header; at + 1 < text.size(); at += 7) {
    EXPECT_FALSE(observe::read_snapshots(text.substr(0, at)).at(0).is_whole);
    std::string damaged = text;
    damaged[at + 1] = "9-\"[e}"[at % 6];
    const observe::Reading reading = observe::read_snapshots(damaged).at(0);
    for (const auto& [rank, sighting] : reading.ranks) EXPECT_LT(rank, reading.size);
  }
}

TEST(Recorder, SavesInTheTemporaryFolderByDefaultAndNothingForAHealthyJob) {
  EXPECT_EQ(run("export TMPDIR=.; touch enough; " + kPatient + ">log; ls; rm enough; " + kPatient +
                "miscounts >log 2>&1; ls sennit-$(id -u) | wc -l")
                .out,
            "enough\nlog\n4\n");
  EXPECT_THAT(run("touch file; SENNIT_RECORDER_DIR=file " + kPatient + "miscounts").err,
              HasSubstr("set SENNIT_RECORDER_DIR"));
}

// Asks the first process that has printed its pid, once all four have.
Json status_of(const std::string& job, const std::string& options = "--json") {
  const Command running(job);
  for (const std::string& pid : running.await_lines(4)) {
    const Outcome outcome = run(("sleep 0.8; sennit status " + pid).append(" ").append(options));
    if (outcome.status == 0)
      return options == "--json" ? Json::parse(outcome.out)["communicators"][0] : Json(outcome.out);
    EXPECT_THAT(outcome.err, HasSubstr("is stopped"));
  }
  return {};
}

TEST(Status, ShowsEachRanksCallAndPaceAndTheStraggler) {
  const Json status = status_of("exec " + kPatient + "dawdles");
  EXPECT_EQ(status["stragglers"], Json({2})) << status;
  ASSERT_EQ(status["ranks"].size(), 4U);
  for (const Json& rank : status["ranks"]) {
    EXPECT_THAT(rank["call"].get<std::string>(), HasSubstr("all_reduce of 1024 x float32 with max"));
    EXPECT_THAT(rank["calls_per_second"].get<double>(), AllOf(testing::Gt(1), testing::Lt(55)));
    EXPECT_NEAR(rank["bytes_per_second"].get<double>() / rank["calls_per_second"].get<double>(), 4096, 400);
  }
}

TEST(Status, NamesAStoppedRankOnAnotherMachine) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(1, 0);
  const Json status = status_of("exec nsenter --net=" + cluster.path(0) +
                                " sennit run -n 4 -- sh -c 'SENNIT_HOST_ID=node$RANK "
                                "SENNIT_ROOT=127.0.0.1:4000 exec " SENNIT_PATIENT " stops'");
  EXPECT_EQ(status["stragglers"], Json({2})) << status;
  EXPECT_EQ(status["ranks"][2]["state"], "stopped");
  EXPECT_EQ(status["ranks"][3]["state"], "waiting");
  EXPECT_THAT(status["verdict"].get<std::string>(), HasSubstr("rank 2 (node2"));
}

TEST(Status, PrintsATableOrPrometheusText) {
  EXPECT_THAT(
      status_of("exec " + kPatient + "hangs", "--prometheus").get<std::string>(),
      testing::ContainsRegex(
          "sennit_calls_total[{]communicator=\"[0-9a-f]{16}\",name=\"dp\",rank=\".\",call=\"all_reduce\"[}] [45]\n"));
  EXPECT_THAT(status_of("exec " + kPatient + "stops", "--interval 0.1").get<std::string>(),
              AllOf(HasSubstr("throughput"), HasSubstr("Held up: "), HasSubstr("which is stopped")));
  expect_one_error("sennit status $$", 1, "does not have a communicator");
}

TEST(Trace, HoldsEveryCallOfEveryRankAndJoinsIntoOneFile) {
  const std::string job = "touch enough; SENNIT_TRACE_DIR=traces " + kPatient + ">log && ";
  EXPECT_EQ(json_from(job + "cat $(ls traces/* | head -1)").size(), 2U + 5);
  std::map<int, std::vector<int>> numbers;
  std::map<int, double> ends;
  for (const Json& event : json_from(job + "sennit trace traces >traces/all.json && cat traces/all.json")) {
    if (event["ph"] != "X") continue;
    EXPECT_EQ(event["name"], "all_reduce");
    EXPECT_EQ(event["args"]["bytes"], 4096);
    EXPECT_GE(event["ts"].get<double>() + 1,
              std::exchange(ends[event["pid"]], event["ts"].get<double>() + event["dur"].get<double>()));
    numbers[event["pid"]].push_back(event["args"]["number"]);
  }
  EXPECT_THAT(numbers, AllOf(testing::SizeIs(4), testing::Each(testing::Pair(testing::_, std::vector{1, 2, 3, 4, 5}))));
  expect_one_error("sennit trace .", 2, "holds no trace");
}

}  // namespace
}  // namespace sennit::test
