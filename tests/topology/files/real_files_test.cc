// Other people's files, from the shared folder.
#include <glob.h>

#include <algorithm>

#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

std::vector<std::string> real_files(const std::string& pattern) {
  glob_t found{};
  EXPECT_EQ(glob(test::real_machine(pattern).c_str(), 0, nullptr, &found), 0);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

TEST(RealFiles, HaveTheExpectedDevices) {
  REQUIRE_REAL_MACHINES();
  const auto rows = test::read_rows(test::real_machine("EXPECTED.tsv"));
  ASSERT_GT(rows.size(), 40U);
  for (const auto& row : rows) {
    const Machine machine = read_machine_file(test::real_machine(row.at("file")));
    size_t ports = 0;
    for (const Node& node : machine.nodes) ports += node.ports.size();
    const std::pair<const char*, std::string> facts[] = {
        {"gpus", std::to_string(machine.all_of(NodeKind::kGpu).size())},
        {"nics", std::to_string(ports)},
        {"nvswitch", machine.all_of(NodeKind::kNvSwitch).empty() ? "no" : "yes"}};
    for (const auto& [column, value] : facts) {
      if (row.at(column).empty()) continue;
      EXPECT_EQ(value, row.at(column)) << column << " of " << row.at("file");
    }
  }
}

TEST(RealFiles, AllReadAndComeBackFromJson) {
  REQUIRE_REAL_MACHINES();
  for (const std::string& path : real_files("*/*")) {
    const Machine machine = read_machine_file(path);
    EXPECT_TRUE(parse(to_json(machine)) == machine) << path;
  }
}

TEST(RealFiles, HaveAsManyNvlinksAsTheirHardware) {
  REQUIRE_REAL_MACHINES();
  const std::pair<const char*, int> cases[] = {
      {"nccl-xml/dgx1-v100.xml", 6},      {"nccl-xml/hgx-a100.xml", 12},  {"nccl-xml/hgx-b200.xml", 18},
      {"nccl-xml/ibm-h100-vm.xml", 18},   {"nccl-xml/amd-mi300x.xml", 7}, {"hwloc-xml/dgx2-v100.xml", 6},
      {"hwloc-xml/power8-4xp100.xml", 4}, {"smi/dgx1-p100-soc.txt", 4},   {"smi/perlmutter-4xa100.txt", 12}};
  for (const auto& [name, lanes] : cases) {
    const Machine machine = read_machine_file(test::real_machine(name));
    for (const int gpu : machine.all_of(NodeKind::kGpu)) {
      int sum = 0;
      for (const Link& link : machine.links) sum += link.from == gpu || link.to == gpu ? link.lanes : 0;
      EXPECT_EQ(sum, lanes) << machine.label(gpu) << " of " << name;
    }
  }
}

// By nvidia-smi's legend.
std::string cell_between(const Machine& machine, int a, int b) {
  if (a == b) return "X";
  int a_lanes = 0, b_lanes = 0;
  for (const Link& link : machine.links) {
    if (std::minmax(a, b) == std::minmax(link.from, link.to)) return fmt::format("NV{}", link.lanes);
    if (machine.nodes[link.to].kind != NodeKind::kNvSwitch) continue;
    if (link.from == a) a_lanes = link.lanes;
    if (link.from == b) b_lanes = link.lanes;
  }
  if (a_lanes > 0 && b_lanes > 0) return fmt::format("NV{}", std::min(a_lanes, b_lanes));
  int steps = 0;
  for (; a != b; ++steps) {
    int& later = a > b ? a : b;
    later = machine.nodes[later].parent;
  }
  if (a == kNoNode) return "SYS";
  const NodeKind kind = machine.nodes[a].kind;
  return kind == NodeKind::kCpu ? "NODE" : kind == NodeKind::kHostBridge ? "PHB" : steps == 2 ? "PIX" : "PXB";
}

TEST(RealFiles, MatricesFollowFromTheirTreesCellByCell) {
  REQUIRE_REAL_MACHINES();
  for (const std::string& path : real_files("smi/*")) {
    const Machine machine = read_machine_file(path);
    std::vector<int> devices = machine.all_of(NodeKind::kGpu);
    for (const int nic : machine.all_of(NodeKind::kNic)) devices.push_back(nic);
    std::istringstream lines(replaced(load_file(path), "SOC", "SYS"));
    size_t row = 0;
    for (std::string line, cell; std::getline(lines, line);) {
      std::istringstream words(line);
      if (!(words >> cell) || cell == "X" || line.find(" X") == std::string::npos) continue;
      for (const int device : devices) {
        words >> cell;
        EXPECT_EQ(cell_between(machine, devices.at(row), device), cell) << path << ": " << line;
      }
      ++row;
    }
    EXPECT_EQ(row, devices.size()) << path;
  }
}

// The OCI file flattens the switches of the very machine that the dump shows.
TEST(RealFiles, AVendorsFileLiesOverADump) {
  REQUIRE_REAL_MACHINES();
  const Machine dump = read_machine_file(test::real_machine("nccl-xml/hgx-a100.xml"));
  const Machine machine = overlay(dump, read_machine_file(test::real_machine("nccl-xml/oci-a100-flattened.xml")));
  EXPECT_EQ(machine.all_of(NodeKind::kPciSwitch).size(), 4U);
  EXPECT_EQ(machine.all_of(NodeKind::kNic).size(), 8U);
  EXPECT_EQ(machine.links.size(), 8U);
  EXPECT_TRUE(machine.remarks.empty());
}

}  // namespace
}  // namespace sennit::topo::file_tests
