#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

std::string all_pairs(int gpus, int nvlinks) {
  std::string text;
  for (int row = 0; row < gpus; ++row) {
    const std::string cell = fmt::format(" NV{}", nvlinks);
    text += fmt::format("GPU{}{} X{}\n", row, repeated(cell, row), repeated(cell, gpus - 1 - row));
  }
  return text;
}

TEST(SmiMatrix, GivesTheMachineThatItsXmlGives) {
  const Machine machine = read_machine_file(test::fixture("formats/dgx1.txt"));
  const std::string tree = outline(machine), xml = outline(read_machine_file(test::fixture("dgx1.xml")));
  EXPECT_EQ(tree,
            "CPU0(host(switch(GPU0 GPU1 mlx5_0) switch(GPU2 GPU3 mlx5_1))) "
            "CPU1(host(switch(GPU4 GPU5 mlx5_2) switch(GPU6 GPU7 mlx5_3))) " +
                xml.substr(xml.find('|')));
  EXPECT_EQ(node_named(machine, "CPU1").cpu.cpus, "20-39");
  EXPECT_EQ(node_named(machine, "GPU7").gpu.sm, 70);
  EXPECT_TRUE(has_remark(machine, "taken for V100"));
}

TEST(SmiMatrix, TellsDirectLinksFromASwitchByTheirCount) {
  const struct {
    int gpus, nvlinks;
    bool is_switched;
    int sm;
  } cases[] = {{4, 4, false, 80}, {4, 6, false, 90}, {4, 2, false, 70}, {2, 12, false, 80}, {2, 4, false, 86},
               {16, 6, true, 70}, {3, 8, true, 80},  {4, 12, true, 80}, {8, 18, true, 90}};
  for (const auto& each : cases) {
    SCOPED_TRACE(fmt::format("{} x NV{}", each.gpus, each.nvlinks));
    const Machine machine = parse(all_pairs(each.gpus, each.nvlinks));
    EXPECT_EQ(machine.all_of(NodeKind::kNvSwitch).size(), each.is_switched ? 1U : 0U);
    EXPECT_EQ(static_cast<int>(machine.links.size()), each.is_switched ? each.gpus : each.gpus * (each.gpus - 1) / 2);
    EXPECT_EQ(machine.links.back().lanes, each.nvlinks);
    EXPECT_EQ(node_named(machine, "GPU0").gpu.sm, each.sm);
  }
}

TEST(SmiMatrix, BuildsEachKindOfTree) {
  const char* const cases[][3] = {
      {"GPU0 X PIX PXB\nGPU1 PIX X PXB\nGPU2 PXB PXB X", "CPU0(host(switch(switch(GPU0 GPU1) switch(GPU2))))", ""},
      {"GPU0 X NODE 0-3 1,4-9\nGPU1 NODE X 0-3 1,4-9", "CPU1(host(GPU0) host(GPU1))", ""},
      {"GPU0 X SYS 0-3 0\nGPU1 SYS X 0-3 0", "CPU0(host(GPU0)) CPU1(host(GPU1))", ""},
      {"GPU0 X NV2 4-7 1\nGPU1 NV2 X 0-3 0", "CPU0(host(GPU1)) CPU1(host(GPU0)) | GPU0-GPU1 x2", ""},
      {"GPU0 X NV18 NV17\nGPU1 NV18 X NV17\nGPU2 NV17 NV17 X",
       "CPU0(host(GPU0) host(GPU1) host(GPU2)) | GPU0-NVSwitch x18 | GPU1-NVSwitch x18 | GPU2-NVSwitch x17", ""},
      {"GPU0 X PIX SYS\nGPU1 PIX X PIX\nGPU2 SYS PIX X", "CPU0(host(switch(GPU0 GPU1 GPU2)))", "1 pair(s) are nearer"},
      {"GPU0 X PHB\nGPU1 PHB X\nGPU0 X SYS\nGPU1 SYS X", "CPU0(host(GPU0 GPU1))", "several matrices"},
      {"\x1b[4mGPU0 NIC0\x1b[0m\n> GPU0 X PIX\n> NIC0 PIX X\n> NIC0: ib7", "CPU0(host(switch(GPU0 ib7)))", ""},
      {"| | GPU0 | GPU1 |\n|---|---|---|\n| GPU0 | X | PHB |\n| GPU1 | PHB | X |", "CPU0(host(GPU0 GPU1))", ""},
  };
  for (const auto& [text, expected, remark] : cases) {
    const Machine machine = parse(text);
    EXPECT_EQ(outline(machine), expected);
    EXPECT_TRUE(has_remark(machine, remark)) << text;
  }
}

}  // namespace
}  // namespace sennit::topo::file_tests
