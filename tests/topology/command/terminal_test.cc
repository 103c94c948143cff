#include <algorithm>

#include "topology/command/output.h"

namespace sennit::topo::command_tests {
namespace {

using testing::HasSubstr;

// With single spaces, so that the expectations do not depend on the columns' widths.
std::vector<std::string> lines_shown(const std::string& script) {
  std::vector<std::string> lines = test::lines_of(output_of(script));
  for (std::string& line : lines) {
    EXPECT_LE(std::count_if(line.begin(), line.end(), [](char c) { return (c & 0xc0) != 0x80; }), 100) << line;
    const std::vector<std::string> words = test::words_of(line);
    line.clear();
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + word;
  }
  return lines;
}

TEST(TopoTerminal, ShowsTheTreeTheMatrixAndTheRings) {
  Machine machine = fixture_machine("dgx1.xml");
  node_called(machine, "GPU1").uplink = {8, 8, 16};
  machine.remarks = {"Something was assumed."};
  const std::vector<std::string> lines = lines_shown(topo_on(machine, "--gpus 0,1,3,5"));
  EXPECT_THAT(lines, testing::IsSupersetOf({
                         "8 GPUs (V100 SXM2) with NVLink, 4 NICs, 2 NUMA nodes",
                         "CPU0 Intel x86_64, cores 0-19",
                         "├─ switch 0000:20:00.0 Gen3 x16",
                         "│ ├─ GPU1 0000:23:00.0 Gen3 x8 of 16 V100 SXM2, 6 NVLinks <- warning 1",
                         "│ └─ mlx5_0 0000:24:00.0 Gen3 x16 100 Gb/s, InfiniBand",
                         "├─ GPU2 0000:32:00.0 Gen3 x16 V100 SXM2, not chosen, 6 NVLinks",
                         "GPU0 GPU1 GPU3 GPU5",
                         "NV2 over 2 NVLinks",
                         "- Something was assumed.",
                     }));
  for (const char* pattern : {"GPU0 X NV1 [0-9]+ NV2 [0-9]+ SYS [0-9]+", "GPU3 mlx5_1 PIX yes .+", "Bottleneck: .+",
                              "Rings: .+ GB/s in all, .+ cut bound .+", "0 [0-9.]+ GB/s( [0135]){4}",
                              "1. GPU1: the PCIe link is x8, though the device has 16 lanes. Reseat .+"}) {
    EXPECT_THAT(lines, testing::Contains(testing::MatchesRegex(pattern)));
  }
}

TEST(TopoTerminal, ReadsTheMatrixOfNvidiaSmiFromAPipe) {
  const std::string paste = R"(printf '\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tSYS\t0-7\nGPU1\tSYS\t X \t8-15\n')";
  EXPECT_THAT(lines_shown(paste + " | sennit topo -"),
              testing::IsSupersetOf({"2 GPUs on PCIe, no NIC, 2 NUMA nodes", "SYS between NUMA nodes", "No warnings"}));
}

TEST(TopoTerminal, FoldsVirtualInterfacesAndFunctionsAndKeepsControlCharactersOut) {
  const std::string script = R"(
    { echo '<system version="1"><cpu numaid="0"><nic>'
      for i in 0 1 2 3 4; do echo "<net name=\"veth$i\"/>"; done
      echo '<net name="a&#27;[2J&#10;b"/></nic>'
      for i in 1 2 3; do echo "<pci busid=\"0000:05:00.$i\" class=\"0x020000\"><nic><net name=\"eth$i\"/></nic></pci>"; done
      echo '</cpu></system>'; } | sennit topo -)";
  const std::vector<std::string> lines = lines_shown(script);
  EXPECT_THAT(lines, testing::Contains(HasSubstr("5 interfaces virtual, veth0 to veth4")));
  EXPECT_THAT(lines, testing::Contains(testing::ContainsRegex("3 functions 0000:05:00.1 .*eth1 to eth3")));
  EXPECT_THAT(lines, testing::Contains(HasSubstr("a?[2J?b")));
}

TEST(TopoTerminal, FitsRealMachinesInAHundredColumns) {
  REQUIRE_REAL_MACHINES();
  for (const char* name : {"nccl-xml/pcie-l20.xml", "nccl-xml/b200-vm-flat.xml", "nccl-xml/gb10.xml",
                           "nccl-xml/aws-p5.xml", "hwloc-xml/dgx2-v100.xml", "hwloc-xml/xeon-many-vfs.xml"}) {
    EXPECT_GT(lines_shown("sennit topo --nodes 2 --svg it.svg " + test::real_machine(name)).size(), 10U) << name;
  }
}

TEST(TopoTerminal, BadFlagsAndFilesGetOneLine) {
  const std::string topo = "sennit topo " + test::fixture("dgx1.xml");
  const std::pair<std::string, const char*> cases[] = {
      {topo + " --gpus 6-9", "names GPU 8, which the machine lacks. Choose from 0-7."},
      {topo + " --gpus 1,0-2", "names GPU 1 twice"},
      {topo + " --gpus 3-1", "Give 1-3."},
      {topo + " --gpus 0,,1", "as in 0,2-5"},
      {topo + " --gpus 99999999999", "as in 0,2-5"},
      {topo + " --nodes 0", "--nodes cannot be '0'"},
      {topo + " --json --svg nowhere/it.svg", "cannot write 'nowhere/it.svg'"},
      {"echo mine >it.xml; sennit topo --svg it.xml || { grep -q mine it.xml && exit 2; }", "ends in .svg"},
      {topo + " --svg --json", "--svg cannot be '--json'"},
      {"sennit topo absent.xml", "absent.xml"},
      {"echo hello | sennit topo -", "standard input"},
      {"echo old >it.svg; sennit topo --svg it.svg - || { grep -q old it.svg && exit 2; }", "standard input"},
  };
  for (const auto& [script, text] : cases) test::expect_one_error(script, 2, text);
  test::expect_one_error("ln -s /dev/full it.svg; " + topo + " --svg it.svg", 1,
                         "could not write 'it.svg': No space left on device. Free some space on that disk");
}

}  // namespace
}  // namespace sennit::topo::command_tests
