#include <nlohmann/json.hpp>

#include "topology/command/output.h"

namespace sennit::topo::command_tests {
namespace {

using Report = nlohmann::json;

Report report_of(const std::string& script) { return Report::parse(output_of(script + " --json")); }
Report report_on(const std::string& name, const std::string& flags = "") {
  return report_of("sennit topo " + test::fixture(name) + " " + flags);
}

// Each must visit each of the GPUs once.
double total_of_rings(const Report& report) {
  std::vector<int> gpus;
  for (const Report& gpu : report.at("gpus")) gpus.push_back(gpu.at("index"));
  double total = 0;
  for (const Report& ring : report.at("rings")) {
    EXPECT_THAT(ring.at("order").get<std::vector<int>>(), testing::UnorderedElementsAreArray(gpus));
    total += ring.at("gbps").get<double>();
  }
  EXPECT_EQ(report.at("rings").empty(), gpus.empty());
  EXPECT_NEAR(report.at("total_gbps").get<double>(), total, 1e-6);
  EXPECT_LE(total, report.at("cut_bound_gbps").get<double>() + 1e-6);
  return total;
}

std::string distance_in(const Report& report, const std::string& from, const std::string& to) {
  for (const Report& path : report.at("paths")) {
    if (path.at("from") == from && path.at("to") == to) return path.at("distance");
  }
  return "";
}

TEST(TopoJson, DescribesADgx1) {
  const Report report = report_on("dgx1.xml");
  EXPECT_EQ(report.at("gpus").size(), 8U);
  EXPECT_EQ(report.at("nvswitch"), false);
  const Report& gpu = report.at("gpus").at(1);
  EXPECT_EQ(gpu.at("bus_id"), "0000:23:00.0");
  EXPECT_EQ(gpu.at("nvlinks"), 6);
  EXPECT_EQ(gpu.at("nearest_nic"), "mlx5_0");
  EXPECT_EQ(gpu.at("gpu_direct"), true);
  EXPECT_EQ(report.at("nics").at(0).at("gbps"), 12.5);
  EXPECT_EQ(distance_in(report, "GPU0", "GPU3"), "NV2");
  EXPECT_EQ(distance_in(report, "GPU0", "GPU5"), "SYS");
  EXPECT_EQ(distance_in(report, "GPU0", "mlx5_0"), "PIX");
  // Six NVLinks leave each GPU, each of 25 GB/s before headers.
  EXPECT_THAT(total_of_rings(report), testing::AllOf(testing::Ge(6 * 20), testing::Le(6 * 25)));
}

TEST(TopoJson, RingsNameTheChosenGpusByTheirIndices) {
  const Report report = report_on("dgx1.xml", "--gpus 7,4-5");
  ASSERT_EQ(report.at("gpus").size(), 3U);
  EXPECT_EQ(report.at("gpus").at(0).at("index"), 7);
  EXPECT_GT(total_of_rings(report), 0);
}

TEST(TopoJson, RingsThroughSeveralMachinesUseBothRails) {
  const Report report = report_on("two-rail.xml", "--nodes 4");
  EXPECT_EQ(report.at("machines"), 4);
  EXPECT_EQ(report.at("rails"), Report::parse(R"([{"rail": 0, "nic": "mlx5_0", "gpus": [0, 1]},
                              {"rail": 1, "nic": "mlx5_1", "gpus": [2, 3]}])"));
  for (const Report& ring : report.at("rings")) EXPECT_TRUE(ring.at("nic") == "mlx5_0" || ring.at("nic") == "mlx5_1");
  // More than one port of 200 Gb/s carries, and no more than two do.
  EXPECT_THAT(total_of_rings(report), testing::AllOf(testing::Gt(40), testing::Le(50)));
}

TEST(TopoJson, ReadsBackAsTheSameMachine) {
  Machine machine = fixture_machine("nvswitch.xml");
  machine.name = R"(a "quoted" \ name)";
  node_called(machine, "mlx5_0").ports[0].name = "\"},\\";
  const std::string first = output_of(topo_on(machine, "--json"));
  EXPECT_EQ(Report::parse(first).at("nics").at(0).at("name"), "\"},\\");
  EXPECT_TRUE(read_machine(first, "the output") == machine);
  EXPECT_EQ(output_of(topo_on(machine, "--json | sennit topo - --json")), first);
}

TEST(TopoJson, DescribesThisMachineUnderTheFileThatAVariableNames) {
  total_of_rings(report_of("sennit topo"));
  EXPECT_GE(report_of("NCCL_TOPO_FILE=" + test::fixture("dgx1.xml") + " sennit topo").at("gpus").size(), 8U);
}

TEST(TopoJson, AgreesWithWhatIsKnownOfRealMachines) {
  REQUIRE_REAL_MACHINES();
  const auto rows = test::read_rows(test::real_machine("EXPECTED.tsv"));
  ASSERT_FALSE(rows.empty());
  for (const auto& row : rows) {
    SCOPED_TRACE(row.at("file"));
    const bool spans_machines = row.at("note").find("multi-node") != std::string::npos;
    const Report report =
        report_of("sennit topo " + test::real_machine(row.at("file")) + (spans_machines ? " --nodes 2" : ""));
    const auto expect_cell = [&](const char* column, const std::string& value) {
      EXPECT_THAT(row.at(column), testing::AnyOf("", value)) << column;
    };
    expect_cell("gpus", std::to_string(report.at("gpus").size()));
    expect_cell("nics", std::to_string(report.at("nics").size()));
    expect_cell("nvswitch", report.at("nvswitch") == true ? "yes" : "no");
    const double total = total_of_rings(report);
    if (!row.at("ring_channels").empty()) {
      EXPECT_GE(total + 1e-6, std::stod(row.at("ring_channels")) * std::stod(row.at("ring_GBps_per_channel")));
    }
    // None of them is broken, though some have too few NICs, or slots too slow for them.
    for (const Report& warning : report.at("warnings")) {
      EXPECT_THAT(warning.at("kind").get<std::string>(), testing::AnyOf("far_from_nic", "nic_outruns_slot"));
    }
  }
}

}  // namespace

std::vector<std::string> warnings_of(const std::string& script) {
  const Report report = report_of(script);
  std::vector<std::string> warnings;
  for (const Report& warning : report.at("warnings")) {
    std::string& words = warnings.emplace_back(warning.at("kind").get<std::string>());
    for (const Report& device : warning.at("devices")) words += " " + device.get<std::string>();
    for (const char* key : {"cause", "remedy"}) EXPECT_FALSE(warning.at(key).get<std::string>().empty()) << words;
  }
  return warnings;
}

}  // namespace sennit::topo::command_tests
