// `sennit plan`, as a user runs it.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "command/command.h"
#include "topology/samples.h"

namespace sennit::test::plan_tests {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

std::string plan_on(const std::string& file, const std::string& flags) {
  return "sennit plan " + flags + " --topology " + fixture(file);
}

json forecast(const std::string& script) {
  const Outcome outcome = run(script + " --json");
  EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.err;
  return json::parse(outcome.out);
}

TEST(PlanCommand, PredictsALargeAllReduceNearTheRateOfTheLinks) {
  const json report = forecast(plan_on("nvswitch.xml", "all_reduce --bytes 4G"));
  EXPECT_EQ(report.at("format_version"), 1);
  EXPECT_EQ(report.at("runnable"), true);
  const json& choice = report.at("choice");
  EXPECT_EQ(choice.at("algorithm"), "two_shot");
  // 18 NVLinks carry 450 GB/s raw.
  const double busbw = choice.at("busbw_gbps"), us = choice.at("time_us");
  EXPECT_THAT(busbw, AllOf(testing::Gt(300), testing::Lt(450)));
  EXPECT_NEAR(busbw, 0x1p32 * 14 / 8 / us / 1e3, 0.01);
  EXPECT_THAT(choice.at("bottleneck").at("link").get<std::string>(), HasSubstr("NVLink"));
  EXPECT_EQ(report.at("rank_0"), json({{"lanes", 1}, {"moves", 15}, {"peers", 7}}));
  EXPECT_EQ(report.at("alternatives").size(), 9U);
  for (const json& other : report.at("alternatives")) EXPECT_GT(other.at("time_us").get<double>(), us);
}

// Whatever the algorithm, all of the data must leave the root's machine or reach it.
TEST(PlanCommand, NeverPredictsMoreThanTheNetworkCarries) {
  constexpr double kEightPortsOf400Gbits = 8 * 50;
  for (const std::string collective : {"broadcast", "reduce", "all_reduce"}) {
    for (const char* nodes : {"2", "3", "8"}) {
      json report = forecast(plan_on("nvswitch.xml", collective + " --bytes 64G --nodes " + nodes));
      report.at("alternatives").push_back(report.at("choice"));
      for (const json& way : report.at("alternatives")) {
        EXPECT_LT(way.at("algbw_gbps").get<double>(), kEightPortsOf400Gbits) << collective << nodes << way;
      }
    }
  }
}

TEST(PlanCommand, WarnsOfWhatHoldsTheMachineBack) {
  EXPECT_EQ(forecast(plan_on("dgx1.xml", "barrier")).at("warnings"), json::array());
  const std::string plan = " | sennit plan all_reduce --bytes 1G -d half --topology -";
  EXPECT_THAT(
      run("sed '/busid=\"0000:23:00.0\"/s/link_width=\"16\"/link_width=\"4\"/' " + fixture("dgx1.xml") + plan).out,
      AllOf(HasSubstr("Warning: GPU1: the PCIe link is x4"), HasSubstr("as slow as with SENNIT_ROUND_ONCE=0")));
  const std::string vendors_file = R"(echo '<system version="1"><cpu numaid="0">
      <pci busid="0000:01:00.0" class="0x030200"/><pci busid="0000:02:00.0" class="0x030200"/></cpu></system>')";
  EXPECT_THAT(run(vendors_file + plan).out, HasSubstr("Warning: The file leaves out the GPUs' links"));
}

TEST(PlanCommand, FollowsTheMachineTheTypeAndTheSettings) {
  const struct {
    const char *settings, *file, *flags, *algorithm;
    int ranks;
    bool runnable;
  } cases[] = {
      {"", "nvswitch.xml", "all_reduce --bytes 1K", "one_shot", 8, true},
      {"", "nvswitch.xml", "barrier --gpus 3", "one_shot", 1, true},
      {"", "nvswitch.xml", "send_recv --bytes 1M --gpus 0,2-3", "one_shot", 3, true},
      {"SENNIT_ALGORITHM=tree ", "nvswitch.xml", "all_reduce --bytes 1K", "tree", 8, true},
      {"", "pcie.xml", "all_reduce --bytes 1G", "ring", 8, true},
      {"", "pcie.xml", "all_reduce --bytes 1G -d half", "two_shot", 8, true},
      {"SENNIT_ROUND_ONCE=0 ", "pcie.xml", "all_reduce --bytes 1G -d half", "ring", 8, true},
      {"", "dgx1.xml", "all_gather --bytes 1G", "ring", 8, false},
      {"", "two-rail.xml", "all_reduce --bytes 8G --nodes 8", "ring", 32, true},
      {"", "nvswitch.xml", "all_reduce --bytes 64M --nodes 16384", "tree", 131072, false},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.flags);
    const json report = forecast(one.settings + plan_on(one.file, one.flags));
    EXPECT_EQ(report.at("choice").at("algorithm"), one.algorithm);
    EXPECT_EQ(report.at("ranks"), one.ranks);
    EXPECT_EQ(report.at("runnable"), one.runnable);
  }
}

TEST(PlanCommand, SaysInWordsThatItPredictsAndWhatCannotRun) {
  const Outcome outcome = run(plan_on("two-rail.xml", "reduce_scatter --bytes 1G --nodes 32 -d bfloat16"));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const char* text : {"reduce_scatter of 1 GiB of bfloat16 among 128 ranks", "predictions", "Bottleneck link",
                           "mlx5_", "simpler model", "at most 64", "needs SENNIT_ROUND_ONCE=0"}) {
    EXPECT_THAT(outcome.out, HasSubstr(text));
  }
}

TEST(PlanCommand, RefusesBadInputWithTheRemedy) {
  const std::pair<std::string, const char*> cases[] = {
      {"sennit plan --bytes 1M", "needs a collective"},
      {"sennit plan all_sum --bytes 1M", "one of all_reduce"},
      {"sennit plan all_reduce", "--bytes 64M"},
      {"sennit plan all_reduce --bytes 0", "1 or more"},
      {"sennit plan all_reduce --bytes 1M --nodes 0", "--nodes cannot be '0'"},
      {"sennit plan all_reduce --bytes 1M -d all", "Give one of"},
      {"sennit plan all_reduce --bytes 1M --topology absent.xml", "absent.xml"},
      {"echo '<system version=\"1\"><cpu numaid=\"0\"/></system>' >a.xml; sennit plan barrier --topology a.xml",
       "has no GPU"},
      {plan_on("pcie.xml", "barrier --gpus 8"), "--gpus"},
      {plan_on("pcie.xml", "barrier --nodes 1000000"), "524288 or fewer"},
      {"SENNIT_PROTOCOL=fast " + plan_on("pcie.xml", "barrier"), "SENNIT_PROTOCOL"},
  };
  for (const auto& [script, text] : cases) expect_one_error(script, 2, text);
}

}  // namespace
}  // namespace sennit::test::plan_tests
