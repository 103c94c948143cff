#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

// The sample stands for the files that users hold: never change it.
TEST(TopologyJson, Version1OpensWithEveryField) {
  const Machine machine = read_machine_file(test::fixture("formats/version-1.json"));
  const std::vector<Port> ports = {{"mlx5_0", 1, 12.5, LinkLayer::kInfiniband, Answer::kYes, true},
                                   {"", 0, 0, LinkLayer::kRoce},
                                   {"", 0, 0, LinkLayer::kOtherRdma},
                                   {"veth0", 0, 0, LinkLayer::kEthernet, Answer::kUnknown, false, true}};
  const Cpu cpu{1, 2, "0-3,8", "x86_64", "GenuineIntel", 6, 143, {{"0-3", uint64_t{8} << 30}}};
  const Gpu gpu{1, 90, "", "GPU-1", "rack", Answer::kYes, Answer::kNo, true, 2};
  const Machine expected{"every \"field\" of version 1",
                         {{NodeKind::kCpu, kNoNode, "", "Xeon", 0, 0, {}, cpu, {}, {}},
                          {NodeKind::kHostBridge, 0, "", "", 0, 0, {}, {}, {}, {}},
                          {NodeKind::kPciSwitch, 1, "0000:10:00.0", "", 0, 0, {0, 0, 0, 31.5}, {}, {}, {}},
                          {NodeKind::kGpu, 2, "0000:12:00.0", "H100", 0x10de, 0x2330, {32, 8, 16}, {}, gpu, {}},
                          {NodeKind::kGpu, 2, "", "", 0, 0, {}, {}, {0, 0, "gfx942", "", ""}, {}},
                          {NodeKind::kNic, 2, "", "", 0, 0, {}, {}, {}, ports},
                          {NodeKind::kUnknown, 0, "", "", 0, 0, {}, {}, {}, {}},
                          {NodeKind::kNvSwitch, kNoNode, "", "", 0, 0, {}, {}, {}, {}}},
                         {{LinkKind::kNvlink, 3, 7, 16}, {LinkKind::kXgmi, 3, 4, 1}, {LinkKind::kC2c, 3, 0, 10, 44.7}},
                         {"No such machine exists."}};
  EXPECT_TRUE(machine == expected) << to_json(machine);
  EXPECT_TRUE(parse(to_json(expected)) == expected) << to_json(expected);
}

TEST(TopologyJson, IgnoresUnknownFieldsAndFillsInWhatIsMissing) {
  const Machine machine = parse(R"({"gpus": [{"a": 1}], "version": 1, "format": "sennit-topology", "nodes": [
      {"kind": "gpu", "colour": "red", "bus_id": "00000000:3B:00.0"}, {"kind": "nic", "model": "a\u001b[2Jé"},
      {"kind": "cpu", "parent": null}], "links": [{"kind": "c2c", "from": 2, "to": 0, "lanes": 1}], "rings": "}"})");
  EXPECT_EQ(outline(machine), "CPU0(GPU0 NIC0) | GPU0-CPU0 x1");
  EXPECT_EQ(machine.nodes[1].bus_id, "0000:3b:00.0");
  EXPECT_EQ(machine.nodes[2].model, "a?[2Jé");
}

}  // namespace
}  // namespace sennit::topo::file_tests
