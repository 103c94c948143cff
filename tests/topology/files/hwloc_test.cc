#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

std::string hwloc_sample() { return load_file(test::fixture("formats/hwloc.xml")); }

TEST(HwlocXml, GivesNumaNodesCachesSwitchesAndLinks) {
  const Machine machine = parse(hwloc_sample());
  EXPECT_EQ(outline(machine), "CPU1 CPU2(host(switch(GPU1 GPU0) ibp69s0 eth0)) | GPU1-GPU0 x12");
  EXPECT_EQ(machine.name, "node-a");
  EXPECT_TRUE(machine.nodes[1].cpu == (Cpu{2, 3, "2-3,6-7", "arm64", "", 0, 0, {{"0-7", 1048576}}}));
  EXPECT_EQ(node_named(machine, "PCIe switch 0000:41:00.0").uplink.total_gbps, 31.507692);
  EXPECT_EQ(node_named(machine, "GPU1").uplink.total_gbps, 15.753846) << "its slot is the narrower";
  EXPECT_EQ(node_named(machine, "GPU1").gpu.uuid, "GPU-1");
  EXPECT_EQ(node_named(machine, "GPU0").uplink.total_gbps, 0) << "it is idle";
  EXPECT_TRUE(node_named(machine, "ibp69s0").ports[0] ==
              (Port{"ibp69s0", 1, 0, LinkLayer::kInfiniband, Answer::kUnknown, true}));
}

TEST(HwlocXml, ReadsTheSameFromFormat3AndFromReleasesThatDoubleNvlinkRates) {
  std::string text = replaced(hwloc_sample(), "version=\"2.0\"", "version=\"3.0\"");
  text = replaced(replaced(text, "osdev_type=\"2\"", "osdev_type=\"16\""), "osdev_type=\"3\"", "osdev_type=\"48\"");
  EXPECT_EQ(to_json(parse(replaced(text, "300000", "600000"))), to_json(parse(hwloc_sample())));
}

TEST(HwlocXml, CopesWithOtherShapes) {
  const std::string nic = "<object type='PCIDev' pci_busid='0000:01:00.0' pci_type='0200 [0001:0001]'/>";
  const auto object = [](const char* type, int index, const char* cpuset, const std::string& inside) {
    return fmt::format("<object type='{}' os_index='{}' cpuset='{}' nodeset='{:#x}'>{}</object>", type, index, cpuset,
                       1 << index, inside);
  };
  const std::pair<std::string, const char*> cases[] = {
      {"", "CPU0"},
      {object("Package", 0, "0x1", "") + object("Package", 1, "0x2", nic), "CPU0 CPU1(NIC0)"},
      {object("NUMANode", 0, "0x1", "") + object("NUMANode", 4, "0x2", object("Socket", 1, "0x2", "") + nic),
       "CPU0 CPU4(NIC0)"},
      {object("NUMANode", 0, "0x3", "") + object("Group", 5, "0x0", object("NUMANode", 5, "0x0", "") + nic),
       "CPU0 CPU5(NIC0)"},
      {object("NUMANode", 0, "0x3", "") + object("NUMANode", 1, "0x3", "") +
           "<object type='OSDev' name='eth0' osdev_type='2'/>",
       "CPU0(eth0)"},
  };
  for (const auto& [inside, expected] : cases) {
    EXPECT_EQ(outline(parse("<topology>" + object("Machine", 0, "0x3", inside) + "</topology>")), expected) << inside;
  }
}

TEST(HwlocXml, LinksOnlyNeighboursInAnXgmiHive) {
  const std::string hops =
      "<distances2 nbobjs='2' name='XGMIHops'><indexes>17 20</indexes><u64values>0 N N 0</u64values></distances2>";
  const std::string text = replaced(hwloc_sample(), "NVLinkBandwidth", "XGMIBandwidth");
  const auto links_at = [&](const char* count) {
    return parse(replaced(text, "</topology>", replaced(hops, " N", count) + "</topology>")).links;
  };
  EXPECT_TRUE(links_at(" 1") == (std::vector<Link>{{LinkKind::kXgmi, 4, 5, 1}}));
  EXPECT_TRUE(links_at(" 2").empty());
}

}  // namespace
}  // namespace sennit::topo::file_tests
