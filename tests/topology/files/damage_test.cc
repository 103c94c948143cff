#include <sys/stat.h>

#include <cmath>
#include <random>

#include "topology/files/fuzz_target.h"
#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

using Refusals = std::vector<std::pair<std::string, std::string>>;

void expect_refusals(const Refusals& cases) {
  for (const auto& [text, message] : cases)
    EXPECT_THAT(refusal_of(text), testing::HasSubstr(message)) << text.substr(0, 300);
}

std::string json_with(const std::string& nodes, const std::string& links = "") {
  return R"({"format": "sennit-topology", "version": 1, "nodes": [)" + nodes + R"(], "links": [)" + links + "]}";
}

TEST(DamagedFile, IsRefusedWithItsPlaceTheCauseAndTheRemedy) {
  const std::string hwloc = load_file(test::fixture("formats/hwloc.xml"));
  expect_refusals({
      {"", "FILE: the file is empty. Check that the command that should write it succeeded."},
      {"\xef\xbb\xbf \r\n", "empty"},
      {std::string("\x1f\x8b\x08\0\0\0\0\0abc", 11), "binary data, not text. Unpack it"},
      {"bash: nvidia-smi: command not found", "not a topology in a format that Sennit reads. Pass the XML"},
      {"<?xml version='1.0'?>\n<html/>", "FILE, line 2: XML that begins with <html> is not a topology"},
      {"$ cat\n<system>\n<cpu>\n<pci busid='00",
       "FILE, line 4: the XML is cut short. Copy or export the whole file again."},
      {"<system>\n<cpu>\n</pci>\n</cpu>\n</system>",
       "FILE, line 3: the XML is damaged (Start-end tags mismatch). Mend"},
      {system_xml(""), "line 1: <system> has no <cpu>"},
      {system_xml(cpu_xml(0, gpu_xml("01", 0) + gpu_xml("01", 1))), "line 4: the bus id 0000:01:00.0 is given twice"},
      {system_xml(cpu_xml(0, pci_xml("zz"))), "line 3: busid=\"0000:zz:00.0\" of <pci> is not a bus id"},
      {replaced(hwloc, "\"2.0\"", "\"4.0\""), "format 4 is newer"},
      {replaced(hwloc, "17 20", "17"), "NVLinkBandwidth does not have 2 rows"},
      {"GPU0 GPU1 CPU Affinity\n", "line 1: the matrix has a heading but no rows. Save the whole output"},
      {"GPU0 GPU1\nGPU0 X PHB\n", "line 2: the matrix ends after 1 of its 2 rows"},
      {"GPU0 GPU1\nGPU0 X", "its heading has more"},
      {"GPU0 X PHB\nGPU1 PHB", "line 2: GPU1 has 1 cells where GPU0 has 2"},
      {"GPU0 X PHB PHB\nGPU1 PHB X PBH", "GPU1 has 2 cells before \"PBH\""},
      {"GPU0 X PHB PHB\nGPU2 PHB PHB X", "a row is missing"},
      {"\nGPU0 X NV2\nGPU1 NV1 X", "line 3: the matrix is not symmetric: GPU0 and GPU1 disagree"},
      {"GPU0 X NV2\nNIC0 NV2 X", "not both GPUs"},
      {"GPU0 GPU1\nGPU0 X OK\nGPU1 OK X", "topo -p2p"},
      {"{\"format\":\n\"sennit-to", "line 2: the JSON is cut short"},
      {"{\"format\":\n\n,}\n\n", "line 3: the JSON is damaged"},
      {"{\"version\": 1}", "this JSON is not a topology"},
      {replaced(json_with(""), "1", "2"), "of version 2, and this Sennit reads up to version 1. Update Sennit"},
      {json_with(R"({"kind": "tpu"})"), "nodes[0].kind is not one of \"cpu\","},
      {json_with(R"({"id": 1})"), "nodes[0].id is not 0"},
      {json_with(R"({"parent": 0})"), "node 0 has a parent that is not an earlier node"},
      {json_with(R"({"kind": "gpu"}, {"parent": 0})"), "node 1 has a parent that is not a CPU"},
      {json_with(R"({"kind": "nvswitch"}, {"kind": "nvswitch"})"), "second NVSwitch"},
      {json_with(R"({"kind": "gpu"})", R"({"from": 0, "to": 0, "lanes": 1})"),
       "link 0 does not lead from a GPU to another"},
      {json_with(R"({"kind": "gpu"}, {"kind": "gpu"})",
                 R"({"from": 0, "to": 1, "lanes": 1}, {"from": 1, "to": 0, "lanes": 1})"),
       "link 1 joins a pair that an earlier link joins"},
  });
}

TEST(DamagedFile, WithNumbersThatNoMachineHasIsRefused) {
  expect_refusals({
      {system_xml(cpu_xml(0, gpu_xml("01", 0, nvlink_xml("02", -1)))),
       "count=\"-1\" of <nvlink> is not a whole number from 0 to 256"},
      {system_xml(cpu_xml(0, pci_xml("01", "<gpu dev='99999999999999999999'/>"))), "of <gpu> is not a whole number"},
      {system_xml(cpu_xml(0, pci_xml("01", "", "link_speed='1e300 GT/s'"))), "is not a PCIe speed"},
      {system_xml(cpu_xml(0, pci_xml("01", "", "link_speed='1e-300 GT/s'"))), "which no link has"},
      {system_xml(cpu_xml(0, replaced(nic_xml("a"), "100000", "nan"))), "speed=\"nan\""},
      {system_xml(cpu_xml(0, "", "affinity='1" + repeated(",0", 256) + "'")), "mask of at most 8192 bits"},
      {replaced(load_file(test::fixture("formats/hwloc.xml")), "300000", "-3"), "has \"-3\", which no link has"},
      {json_with(R"({"uplink": {"gts": -8}})"), "has gts -8"},
      {json_with(R"({"uplink": {"gts": 1e999}})"), "too large"},
      {json_with(R"({"uplink": {"width": 4294967312}})"), "nodes[0].uplink.width is not a whole number"},
      {json_with(R"({"cpu": {"cpus": "0-4000000000"}})"), "not a list like"},
      {json_with(R"({"kind": "gpu"})", R"({"from": 0, "to": 9, "lanes": 1})"), "link 0 has to 9"},
  });
  Machine machine = read_machine_file(test::fixture("two-rail.xml"));
  machine.links[0].lane_gbps = NAN;
  EXPECT_THAT(refusal_by([&] { finish(machine, "FILE"); }), testing::HasSubstr("lane_gbps nan"));
}

TEST(DamagedFile, PastALimitIsRefused) {
  const auto gpus = [](size_t count) { return system_xml(cpu_xml(0, repeated("<pci><gpu/></pci>", count))); };
  EXPECT_EQ(refusal_of(gpus(128)), "");
  expect_refusals({
      {gpus(129), "more than 128 GPUs, which is the limit"},
      {std::string((16 << 20) + 1, ' '), "more than 16 MiB"},
      {"<system>" + repeated("<pci>", 100'000) + repeated("</pci>", 100'000) + "</system>", "more than 64 levels"},
      {"<system>" + std::string(500'000, '<'), "more than 500000 XML tags"},
      {"<system" + repeated(" a=''", 65) + "/>", "more than 64 attributes"},
      {"<system a='" + std::string(65537, '0') + "'/>", "more than 65536 bytes"},
      {system_xml(cpu_xml(0, repeated("<pci/>", 4096))), "more than 4096 devices"},
      {system_xml(cpu_xml(0, "<pci><nic>" + repeated("<net/>", 4097) + "</nic></pci>")),
       "more than 4096 network ports"},
      {"{\"a\": " + std::string(100'000, '['), "more than 64 levels"},
      {"{\"a\": [" + std::string(500'000, ','), "more than 500000 JSON values"},
      {"GPU0 X" + repeated(" SYS", 512), "more than 512 columns"},
  });
}

TEST(DamagedFile, CutAnywhereIsRefused) {
  for (const std::string& path : own_samples()) {
    const std::string text = load_file(path);
    const size_t needed = text.find_last_of(path.ends_with(".txt") ? "X" : ">}");
    for (size_t size = 1; size <= needed; size += 7)
      EXPECT_NE(refusal_of(text.substr(0, size)), "") << path << ' ' << size;
  }
}

TEST(DamagedFile, ThatIsNoFileIsRefusedWithoutHanging) {
  std::string folder = testing::TempDir() + "sennit-files-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string pipe = folder + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Refusals cases = {{folder, "this is a directory"},
                          {folder + "/none", "No such file"},
                          {pipe, "empty"},
                          {"/dev/zero", "more than 16 MiB"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal_by([&] { read_machine_file(each.first); }), testing::HasSubstr(each.second));
  }
  unlink(pipe.c_str());
  rmdir(folder.c_str());
}

TEST(DamagedFile, AtRandomIsReadSoundlyOrRefused) {
  const char* const words[] = {"-1", "0",  "7",    "4294967296", "1e99", "nan", "\"",
                               "<",  "\n", "\xff", "NV9",        "SYS",  "null"};
  std::mt19937 random(4);
  for (const std::string& path : own_samples()) {
    const std::string sample = load_file(path);
    int read = 0;
    for (int round = 0; round < 300; ++round) {
      std::string text = sample;
      for (int edits = 1 + round % 3; edits > 0; --edits) {
        const size_t at = random() % text.size(), from = random() % text.size(), length = random() % 40;
        const size_t digit = std::min(text.find_first_of("0123456789", at), text.size() - 1);
        const size_t line = text.rfind('\n', at) + 1;
        const auto kind = random() % 4;
        if (kind == 0) text.replace(digit, 1, words[length % std::size(words)]);
        if (kind == 1) text.erase(at, length);
        if (kind == 2) text.insert(at, text.substr(from, length));
        if (kind == 3) text.insert(line, text.substr(line, text.find('\n', line) + 1 - line));
      }
      const Verdict verdict = try_input(text);
      ASSERT_EQ(verdict.fault, "") << text;
      read += verdict.was_read ? 1 : 0;
    }
    EXPECT_TRUE(read > 10 && read < 290) << read << " of 300 were read, so the edits test little: " << path;
  }
}

}  // namespace
}  // namespace sennit::topo::file_tests
