// `sennit bench` on simulated GPUs.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command/command.h"

namespace sennit::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

std::string on_simulator(const std::string& script) {
  return "unset CUDA_VISIBLE_DEVICES; export LD_LIBRARY_PATH='" SENNIT_SIMULATOR "' SENNIT_CUDA_MEMORY=2; " + script;
}

json simulated(const std::string& script, int status = 0) {
  const Outcome outcome = run(on_simulator(script + " --json"));
  EXPECT_EQ(outcome.status, status) << script << '\n' << outcome.err;
  return json::parse(outcome.out);
}

// For each rank, its GPU and the first rank of its process: "0/0 1/0".
std::string placement_in(const json& report) {
  std::string text;
  for (const json& process : report.at("processes")) {
    int first = 0;
    while (report.at("processes").at(first).at("pid") != process.at("pid")) ++first;
    text += fmt::format("{}{}/{}", text.empty() ? "" : " ", process.at("gpu").at("index").get<int>(), first);
  }
  return text;
}

TEST(BenchCuda, TakesEachGpuByDefaultAndMarksTheSimulator) {
  const json report = simulated("GPUSIM_DEVICES=3 sennit bench all_reduce -b 1K -e 1K");
  EXPECT_EQ(report.at("device"), "cuda");
  EXPECT_EQ(report.at("simulated"), true);
  EXPECT_EQ(report.at("gpu_name"), "Sennit GPU simulator");
  EXPECT_EQ(report.at("wrong"), 0);
  EXPECT_EQ(report.at("results").at(0).at("transport"), "cuda_ipc");
  EXPECT_EQ(placement_in(report), "0/0 1/1 2/2");
}

TEST(BenchCuda, PutsTwoRanksOfOneProcessOnALoneGpu) {
  const json report = simulated("GPUSIM_DEVICES=1 sennit bench all_reduce -e 8");
  EXPECT_EQ(placement_in(report), "0/0 0/0");
  EXPECT_EQ(report.at("results").at(0).at("transport"), "cuda_local");
}

TEST(BenchCuda, DealsTheRanksOfAllProcessesOverTheGpus) {
  const json report = simulated("sennit bench all_gather --ranks 6 -g 3 -b 24 -e 24 -n 1 -w 0");
  EXPECT_EQ(placement_in(report), "0/0 1/0 0/0 1/3 0/3 1/3");
  EXPECT_EQ(report.at("wrong"), 0);
}

TEST(BenchCuda, MarksTheSimulatorInTheTableAndThePlot) {
  const Outcome outcome = run(on_simulator("sennit bench reduce --ranks 3 -e 16 --plot p.svg && cat p.svg >&2"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("reduce on 3 ranks, SIMULATED"), HasSubstr("] Sennit GPU simulator\n"),
                                 HasSubstr("Processes share a GPU"), HasSubstr("values : 0 OK")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(">reduce on 3 ranks, SIMULATED</text>"), HasSubstr("GPU simulator</text>")));
}

TEST(BenchCuda, ReplaysAGraphOnEachGpu) {
  const json report = simulated("sennit bench reduce_scatter -g 3 -b 96 -e 96 -n 2 -G 3 -w 0 -o premul_sum");
  EXPECT_EQ(report.at("graph_launches"), 3);
  EXPECT_EQ(report.at("results").at(0).at("iterations"), 6);
  EXPECT_EQ(report.at("wrong"), 0);
}

TEST(BenchCuda, RegisteredBuffersAreLentBetweenProcesses) {
  const json report = simulated("SENNIT_PROTOCOL=direct sennit bench all_gather -b 32K -e 32K -n 1 -w 0 --register");
  EXPECT_EQ(report.at("results").at(0).at("protocol"), "direct");
  EXPECT_EQ(report.at("wrong"), 0);
}

TEST(BenchCuda, FailsForAnElementThatNoRankWrote) {
  for (const char* graph : {"0", "1"}) {
    const json report = simulated(fmt::format("SABOTAGE=skip_last_element LD_PRELOAD='{}' "
                                              "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                                              "sennit bench all_reduce -g 2 -b 64 -e 64 -G {}",
                                              SENNIT_SABOTEUR, graph),
                                  1);
    EXPECT_EQ(report.at("results").at(0).at("wrong"), 2);
  }
}

TEST(BenchCuda, UsesTheHostWhenToldToOrWhenAProcessHasNoGpu) {
  for (const char* script :
       {"sennit bench barrier --device host", "GPUSIM_DRIVER=none sennit bench barrier",
        R"(sennit run -n 2 -- sh -c '[ $RANK = 0 ] || export GPUSIM_DEVICES=0; exec "$@"' sh sennit bench barrier)"}) {
    const json report = simulated(std::string(script) + " -n 1");
    EXPECT_EQ(report.at("device"), "host") << script;
    EXPECT_EQ(report.at("simulated"), false) << script;
  }
}

TEST(BenchCuda, ExplainsAMissingDriverAndAFullGpuOnce) {
  expect_one_error(on_simulator("GPUSIM_DRIVER=none sennit bench reduce --device cuda"), 2, "Check the NVIDIA driver");
  expect_one_error(on_simulator("GPUSIM_MEMORY_MIB=16 sennit bench reduce -b 32M"), 2, "32 MiB on GPU 0");
}

TEST(SlowBenchCuda, ChecksEveryCollectiveAndEveryTypeAndOperation) {
  for (const char* name : {"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all", "gather",
                           "scatter", "send_recv"}) {
    EXPECT_EQ(simulated(fmt::format("sennit bench {} -g 3 -b 6000 -e 6000 -r 1 -n 1 -w 0", name)).at("wrong"), 0)
        << name;
  }
  EXPECT_EQ(simulated("sennit bench barrier -g 3").at("results").size(), 1U);
  const json report = simulated("sennit bench all_reduce -g 2 -b 40 -e 40 -n 1 -w 0 -d all -o all");
  EXPECT_EQ(report.at("results").size(), 8U * 9 + 6 * 6);
  EXPECT_EQ(report.at("wrong"), 0);
}

}  // namespace
}  // namespace sennit::test
