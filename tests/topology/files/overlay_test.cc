#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

// As a virtual machine shows it: one NUMA node, and no switches.
Machine flattened() {
  const std::string second_function = replaced(pci_xml("03", nic_xml("mlx5_1")), "00.0", "00.1");
  return parse(
      system_xml(cpu_xml(0,
                         gpu_xml("01", 0, nvlink_xml("02", 12)) + gpu_xml("02", 1) + pci_xml("03", nic_xml("mlx5_0")) +
                             second_function + pci_xml("04", nic_xml("eth0", 0)),
                         "affinity='ff' vendor='GenuineIntel'")));
}

std::string classed(const std::string& bus, const char* code) {
  return pci_xml(bus, "", fmt::format("class='{}'", code));
}

TEST(Overlay, TakesPlacesFromTheFileAndDevicesFromDetection) {
  const struct {
    std::string file, outline, remark;
  } cases[] = {
      {system_xml(cpu_xml(0, pci_xml("01") + pci_xml("09")) + cpu_xml(1, pci_xml("f0", pci_xml("02") + pci_xml("03")))),
       "CPU0(GPU0 eth0) CPU1(switch(GPU1 mlx5_0 mlx5_1)) | GPU0-GPU1 x12", ""},
      {system_xml(cpu_xml(0, pci_xml("04", classed("01", "0x030200") + classed("02", "0x030200")) +
                                 pci_xml("f1", classed("09", "0x030200")))),
       "CPU0(switch(GPU0 GPU1) mlx5_0 mlx5_1 eth0) | GPU0-GPU1 x12", "1 GPU(s) in the topology file were not detected"},
      {system_xml(cpu_xml(0, classed("a1", "0x030200") + classed("a3", "0x020700")) +
                  cpu_xml(1, classed("a2", "0x030200") + classed("a4", "0x020700"))),
       "CPU0(GPU0 mlx5_0 eth0) CPU1(GPU1 mlx5_1) | GPU0-GPU1 x12", "paired in order"},
      {system_xml(cpu_xml(0, gpu_xml("01", 7, nvlink_xml("02", 4)) + gpu_xml("02", 6))),
       "CPU0(GPU0 GPU1 mlx5_0 mlx5_1 eth0) | GPU0-GPU1 x4", ""},
      {"GPU0 X SYS SYS 0-3 0\nGPU1 SYS X PIX 4-7 1\nmlx5_1 SYS PIX X",
       "CPU0(host(GPU0) mlx5_0 eth0) CPU1(host(switch(GPU1 mlx5_1))) | GPU0-GPU1 x12", "matrix"},
      {"<graphs><graph><channel><gpu dev='1'/></channel></graph></graphs>", outline(flattened()), "not a topology"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.file);
    const Machine machine = overlay(flattened(), parse(each.file));
    EXPECT_EQ(outline(machine), each.outline);
    EXPECT_TRUE(each.remark.empty() ? machine.remarks.empty() : has_remark(machine, each.remark));
    EXPECT_EQ(node_named(machine, "GPU1").bus_id, "0000:02:00.0");
    EXPECT_EQ(machine.nodes[0].cpu.vendor, "GenuineIntel");
  }
}

TEST(Overlay, TheFilesFiguresWinAndDetectionFillsItsGaps) {
  const std::string nets =
      replaced(nic_xml("mlx5_0", 1), "100000", "400000") + replaced(nic_xml("mlx5_1", 2), "100000", "200000");
  const Machine machine =
      overlay(flattened(), parse(system_xml(cpu_xml(0, pci_xml("03", nets, "link_speed='32 GT/s' link_width='8'")))));
  EXPECT_EQ(outline(machine), "CPU0(mlx5_0 GPU0 GPU1 mlx5_1 eth0) | GPU0-GPU1 x12");
  EXPECT_EQ(machine.nodes[0].cpu.cpus, "0-7");
  for (const auto& [name, gbps] : {std::pair("mlx5_0", 50), {"mlx5_1", 25}}) {
    EXPECT_EQ(node_named(machine, name).ports[0].gbps, gbps);
    EXPECT_TRUE(node_named(machine, name).uplink == (PciLink{32, 8}));
  }
}

TEST(Overlay, ADeviceThatTheFileOmitsStaysUnderItsSwitch) {
  const Machine detected = read_machine_file(test::fixture("two-rail.xml"));
  const std::string tree = outline(overlay(detected, parse(system_xml(cpu_xml(0, pci_xml("a0", pci_xml("a4")))))));
  EXPECT_EQ(tree.substr(0, tree.find(" |")), "CPU0(switch(mlx5_1 GPU2 GPU3) switch(GPU0 GPU1 mlx5_0)) CPU1");
}

TEST(Overlay, BelievesTheFileWhereDetectionSeesNothingAndChangesNothingThatAgrees) {
  const Machine file = read_machine_file(test::fixture("nvswitch.xml"));
  const Machine machine = overlay(parse(system_xml(cpu_xml(0, ""))), file);
  EXPECT_EQ(outline(machine), outline(file));
  EXPECT_TRUE(has_remark(machine, "taken on trust"));
  EXPECT_EQ(to_json(overlay(file, file)), to_json(file));
}

}  // namespace
}  // namespace sennit::topo::file_tests
