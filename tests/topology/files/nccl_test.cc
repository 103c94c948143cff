#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

TEST(NcclXml, GivesTheTreeTheLinksAndTheFigures) {
  const Machine machine = read_machine_file(test::fixture("two-rail.xml"));
  EXPECT_EQ(outline(machine),
            "CPU0(switch(GPU0 GPU1 mlx5_0)) CPU1(switch(GPU2 GPU3 mlx5_1)) | GPU0-GPU1 x4 | GPU0-GPU2 x4 | "
            "GPU0-GPU3 x4 | GPU1-GPU2 x4 | GPU1-GPU3 x4 | GPU2-GPU3 x4");
  EXPECT_TRUE(node_named(machine, "CPU1").cpu == (Cpu{1, -1, "32-63", "x86_64", "GenuineIntel", 6, 106, {}}));
  const Node& gpu = node_named(machine, "GPU2");
  EXPECT_EQ(fmt::format("{} {} {} {}x{}", gpu.bus_id, gpu.model, gpu.gpu.sm, gpu.uplink.gts, gpu.uplink.width),
            "0000:a2:00.0 A100 SXM4 80 16x16");
  EXPECT_TRUE(node_named(machine, "mlx5_1").ports[0] == (Port{"mlx5_1", 1, 25, LinkLayer::kInfiniband, Answer::kYes}));
  EXPECT_TRUE(machine.remarks.empty());
}

TEST(NcclXml, SurvivesWhatRealFilesHave) {
  const std::string pair = gpu_xml("01", 0, nvlink_xml("02", 2)) + gpu_xml("02", 1);
  const std::string hidden = "<nvlink target='fffffff:ffff:ff' count='9'/>";
  const struct {
    std::string cpus, outline, remark;
  } cases[] = {
      {cpu_xml(-1, pair), "CPU0(GPU0 GPU1) | GPU0-GPU1 x2", ""},
      {cpu_xml(-1, gpu_xml("01", 0)) + cpu_xml(0, gpu_xml("02", 1)), "CPU1(GPU0) CPU0(GPU1)", ""},
      {cpu_xml(0, gpu_xml("01", 0)) + cpu_xml(0, gpu_xml("02", 1)), "CPU0(GPU0 GPU1)", ""},
      {cpu_xml(0, pair, "host_hash='0xa'") + cpu_xml(1, pair, "host_hash='0xb'") +
           cpu_xml(1, gpu_xml("03", 2), "host_hash='0xa'"),
       "CPU0(GPU0 GPU1) CPU1(GPU2) | GPU0-GPU1 x2", "several hosts"},
      {cpu_xml(0, pair) + cpu_xml(0, pair), "CPU0(GPU0 GPU1) | GPU0-GPU1 x2", "several hosts"},
      {cpu_xml(0, gpu_xml("01", 0, nvlink_xml("02", 2)) + gpu_xml("02", 1, nvlink_xml("01", 1))),
       "CPU0(GPU0 GPU1) | GPU0-GPU1 x1", "disagree"},
      {cpu_xml(0, gpu_xml("01", 0, nvlink_xml("01", 12))), "CPU0(GPU0)", "their own GPU"},
      {cpu_xml(0, gpu_xml("01", 0, nvlink_xml("02", 12))), "CPU0(GPU0)", "not in the file"},
      {cpu_xml(0, gpu_xml("01", 0, nvlink_xml("70", 4, "0x068000") + hidden)), "CPU0(GPU0) | GPU0-NVSwitch x13", ""},
      {cpu_xml(8, gpu_xml("01", 0, nvlink_xml("70", 3, "0x068001"))), "CPU8(GPU0) | GPU0-CPU8 x3", ""},
      {cpu_xml(0, gpu_xml("01", 0, "<c2c bw='40000' count='10'/>")), "CPU0(GPU0) | GPU0-CPU0 x10", ""},
      {cpu_xml(0, gpu_xml("02", 0) + gpu_xml("01", 0)), "CPU0(GPU1 GPU0)", "same number"},
      {cpu_xml(0, pci_xml("01", "<gpu dev='3'/><gpu dev='3'/>")), "CPU0(GPU3)", "counted once"},
      {cpu_xml(0, pci_xml("02", "", "class='0x030200'") + pci_xml("01", "", "class='0x120000'") +
                      pci_xml("03", "", "class='0x020700'")),
       "CPU0(GPU1 GPU0 NIC0)", "leaves the GPUs' NVLinks"},
      {cpu_xml(0, pci_xml("01", pci_xml("02")) + pci_xml("03", "", "class='0x010802'")),
       "CPU0(switch(device 0000:02:00.0))", "only the places"},
      {cpu_xml(0, nic_xml("eth0", 0)) + cpu_xml(1, nic_xml("eth0", 0)), "CPU0(eth0) CPU1", ""},
      {cpu_xml(0, pci_xml("01", nic_xml("mlx4_0", 1) + nic_xml("mlx4_0", 2))), "CPU0(mlx4_0+mlx4_0)", ""},
      {cpu_xml(0, nic_xml("a+b") + pci_xml("01", nic_xml("a")) + pci_xml("02", nic_xml("b"))), "CPU0(a b)", ""},
      {cpu_xml(0, pci_xml("00", nic_xml("a") + nic_xml("b"), "class='0x060000'")), "CPU0(a b)", "hides where"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.cpus);
    const Machine machine = parse(system_xml(each.cpus));
    EXPECT_EQ(outline(machine), each.outline);
    EXPECT_TRUE(each.remark.empty() ? machine.remarks.empty() : has_remark(machine, each.remark));
  }
}

TEST(NcclXml, ReadsEachSpellingOfAPcieLink) {
  const std::pair<const char*, PciLink> cases[] = {
      {"link_speed='' link_width='0'", {}},
      {"link_speed='Unknown' link_width='255'", {}},
      {"link_speed='8 GT/s' link_width='4'", {8, 4}},
      {"link_speed='32 GT/s PCIe/s' link_width='16'", {32, 16}},
      {"link_speed='2.5 GT/s PCIe' link_width='1'", {2.5, 1}},
      {"link_speed='2.5 GT/s PCIe' link_width='1' vendor='0x104c' device='0x8232'", {}},  // QEMU's
  };
  for (const auto& [attributes, link] : cases) {
    EXPECT_TRUE(parse(system_xml(cpu_xml(0, pci_xml("01", gpu_xml("02", 0), attributes)))).nodes[1].uplink == link)
        << attributes;
  }
}

TEST(NcclXml, KnowsAmdsDialectAndVirtualInterfaces) {
  const std::string gpus = pci_xml("01", "<gpu sm='104' gcn='910'><xgmi target='0000:02:00.0' count='4'/></gpu>") +
                           pci_xml("02", "<gpu sm='304' gcn='gfx942:xnack-'/>");
  const Machine machine =
      parse(system_xml(cpu_xml(0, gpus + nic_xml("veth1", 0) + nic_xml("eth0", 0), "familyid='175'")));
  EXPECT_EQ(machine.nodes[0].cpu.family, 25);
  EXPECT_EQ(machine.nodes[1].gpu.gcn + ' ' + machine.nodes[2].gpu.gcn, "gfx90a gfx942");
  EXPECT_EQ(machine.nodes[1].gpu.sm, 0);
  EXPECT_TRUE(machine.links.at(0) == (Link{LinkKind::kXgmi, 1, 2, 4}));
  EXPECT_TRUE(node_named(machine, "veth1").ports[0].is_virtual);
  EXPECT_TRUE(node_named(machine, "eth0").ports[0] == (Port{"eth0", 0, 12.5, LinkLayer::kEthernet}));
}

TEST(NcclXml, AGraphGivesItsDevicesAndNamesTheFileToPassInstead) {
  const Machine machine = parse(
      "<graphs><graph><channel><net dev='0'/><gpu dev='0xa'/><gpu dev='2'/><gpu dev='0x100000000000003'/></channel>"
      "</graph><graph/></graphs>");
  EXPECT_EQ(outline(machine), "CPU0(NET0 GPU2 GPU10)");
  EXPECT_TRUE(has_remark(machine, "NCCL_TOPO_DUMP_FILE"));
}

}  // namespace
}  // namespace sennit::topo::file_tests
