// Whole machines through the live path.
#include <sys/wait.h>

#include <thread>

#include "base/error.h"
#include "topology/detect/detecting.h"
#include "topology/detect/library.h"

namespace sennit::topo::detect_tests {
namespace {

constexpr const char* kMachines[] = {"dgx1.xml", "nvswitch.xml", "pcie.xml", "two-rail.xml"};

void expect_same_devices(const Machine& found, const Machine& truth) {
  EXPECT_EQ(places_of(found), places_of(truth));
  EXPECT_EQ(links_of(found), links_of(truth));
  EXPECT_EQ(of_each_gpu(found, &Gpu::uuid), of_each_gpu(truth, &Gpu::uuid));
  EXPECT_EQ(of_each_gpu(found, &Gpu::sm), of_each_gpu(truth, &Gpu::sm));
}

TEST(Detection, FindsEachFixtureWithAndWithoutHwloc) {
  for (const char* name : kMachines) {
    SCOPED_TRACE(name);
    const StandInMachine system(test::fixture(name));
    const Machine found = detect(system);
    const Machine without = detect(system, {{"HWLOC_XMLFILE", ""}}, {kMissingLibrary, kStandIns.nvml, kStandIns.verbs});
    EXPECT_THAT(found.remarks, IsEmpty());
    EXPECT_FALSE(found.all_of(NodeKind::kHostBridge).empty()) << "only hwloc gives these";
    EXPECT_THAT(without.remarks, ElementsAre(HasSubstr("libhwloc15")));
    for (const Machine& machine : {found, without}) {
      expect_same_devices(machine, system.machine());
      EXPECT_THAT(of_each_gpu(machine, &Gpu::dead_nvlinks), Each(0));
      for (const Node& truth : system.machine().nodes) {
        if (truth.bus_id.empty()) continue;
        const Node& node = machine.nodes.at(machine.find_bus_id(truth.bus_id));
        EXPECT_EQ(node.uplink, truth.uplink) << truth.bus_id;
        EXPECT_EQ(node.ports, truth.ports) << truth.bus_id;
      }
    }
  }
}

TEST(Detection, FindsTheMachinesOfOtherPeoplesFiles) {
  REQUIRE_REAL_MACHINES();
  for (const auto& row : test::read_rows(test::real_machine("EXPECTED.tsv"))) {
    const std::string& file = row.at("file");
    if (row.at("gpus").empty() || file.find("amd-") != std::string::npos) continue;
    SCOPED_TRACE(file);
    const StandInMachine system(test::real_machine(file));
    const Machine found = detect(system);
    EXPECT_EQ(found.all_of(NodeKind::kGpu).size(), std::stoul(row.at("gpus")));
    expect_same_devices(found, system.machine());
    EXPECT_THAT(found.remarks, testing::Not(Contains(HasSubstr("hwloc"))));
    if (!file.starts_with("hwloc-xml/")) continue;

    const WithVariables as_exported(
        {{"HWLOC_XMLFILE", test::real_machine(file)}, {"NVML_STAND_IN_FILE", test::real_machine(file)}});
    const Machine exported = detect_machine(kStandIns);
    EXPECT_EQ(exported.all_of(NodeKind::kGpu).size(), std::stoul(row.at("gpus")));
    EXPECT_EQ(exported.all_of(NodeKind::kNic).size(), std::stoul(row.at("nics")));
    EXPECT_EQ(!exported.all_of(NodeKind::kNvSwitch).empty(), row.at("nvswitch") == "yes");
    if (row.at("note").starts_with("format 2.0")) {
      EXPECT_THAT(exported.remarks, testing::Not(Contains(HasSubstr("without hwloc"))));
    }
  }
}

TEST(Detection, MakesDoWithAnyOneSource) {
  const StandInMachine system(test::fixture("dgx1.xml"));
  const Machine no_nvml = detect(system, {}, {.nvml = kMissingLibrary, .verbs = kStandIns.verbs});
  EXPECT_EQ(places_of(no_nvml), places_of(system.machine()));
  EXPECT_THAT(no_nvml.links, IsEmpty());
  EXPECT_THAT(no_nvml.remarks, ElementsAre(HasSubstr("NVIDIA_DRIVER_CAPABILITIES")));
  EXPECT_THAT(detect(system, {{"NVML_STAND_IN_FILE", ""}}).remarks, ElementsAre(HasSubstr("Driver Not Loaded")));

  // The real machine's interfaces must not show beside a described one.
  const Machine no_sysfs = detect(system, {{"HWLOC_FSROOT", ""}});
  expect_same_devices(no_sysfs, system.machine());
  EXPECT_EQ(no_sysfs.all_of(NodeKind::kNic).size(), 4);

  const Machine read_directly = detect(system, {}, {kMissingLibrary, kStandIns.nvml, kStandIns.verbs});
  expect_same_devices(read_directly, system.machine());
  EXPECT_THAT(read_directly.remarks, Contains(HasSubstr("without hwloc")));

  const Settings no_pci{{"HWLOC_XMLFILE", ""}, {"HWLOC_SYNTHETIC", "pack:2 numa:1 pu:1"}};
  expect_same_devices(detect(system, no_pci), system.machine());
  const Machine damaged = detect(system, {{"HWLOC_XMLFILE", system.root() + "/sys/devices/system/node/online"}});
  expect_same_devices(damaged, system.machine());
  EXPECT_THAT(damaged.remarks, ElementsAre(HasSubstr("HWLOC_XMLFILE is of no use")));

  system.remove("/sys");
  const Machine only_nvml = detect(system, no_pci);
  EXPECT_EQ(links_of(only_nvml), links_of(system.machine()));
  EXPECT_THAT(only_nvml.remarks, ElementsAre(HasSubstr("SENNIT_TOPO_FILE")));
}

// As cloud vendors write them: where the functions are, and nothing of what they are.
std::string vendor_file_of(const Machine& machine, int node = kNoNode) {
  std::string text;
  for (int child = 0; child < static_cast<int>(machine.nodes.size()); ++child) {
    const Node& self = machine.nodes[child];
    if (self.parent != node || self.kind == NodeKind::kNvSwitch) continue;
    const std::string inside = vendor_file_of(machine, child);
    text += node == kNoNode ? fmt::format("<cpu numaid=\"{}\">{}</cpu>", self.cpu.numa, inside)
                            : fmt::format("<pci busid=\"{}\">{}</pci>", self.bus_id, inside);
  }
  return node == kNoNode ? "<system version=\"1\">" + text + "</system>" : text;
}

TEST(Detection, AVendorsFileRestoresAFlattenedMachine) {
  const Machine truth = test::as_hardware(read_fixture("nvswitch.xml"));
  const StandInMachine system(test::flattened(truth));
  for (const std::string& gpu : system.gpu_bus_ids()) system.write("/sys/bus/pci/devices/" + gpu + "/numa_node", "-1");
  system.write("/vendor.xml", vendor_file_of(truth));
  EXPECT_THAT(detect(system).remarks, ElementsAre(HasSubstr("vendor's topology file")));
  for (const char* name : {"SENNIT_TOPO_FILE", "NCCL_TOPO_FILE"}) {
    const Machine found =
        detect(system, {{name, system.root() + "/vendor.xml"}, {"NVML_STAND_IN_FAULTS", "hidden_switches"}});
    expect_same_devices(found, truth);
    EXPECT_THAT(found.remarks, testing::Not(Contains(HasSubstr("vendor's topology file"))));
  }
  // A whole machine's file does not bring back the GPUs that a container lacks.
  const Machine part =
      detect(system, {{"NCCL_TOPO_FILE", test::fixture("nvswitch.xml")}, {"NVML_STAND_IN_GPUS", "2,7"}});
  EXPECT_THAT(links_of(part), ElementsAre("GPU0 - NVSwitch x18", "GPU1 - NVSwitch x18"));
  EXPECT_THAT(places_of(part), Contains(testing::MatchesRegex("GPU1 < PCIe switch .* < CPU1")));
}

TEST(Detection, RealVendorsFilesRestoreFlattenedMachines) {
  REQUIRE_REAL_MACHINES();
  for (const char* name : {"aws-p4d", "azure-ndv2", "azure-ndv4", "azure-ndv5", "nebius-h100", "oci-a100-flattened"}) {
    SCOPED_TRACE(name);
    const std::string file = test::real_machine(fmt::format("nccl-xml/{}.xml", name));
    const Machine truth = test::as_hardware(read_machine_file(file));
    expect_same_devices(detect(StandInMachine(test::flattened(truth)), {{"NCCL_TOPO_FILE", file}}), truth);
  }
}

TEST(Detection, RefusesABadFileButOnlyWarnsOfNccls) {
  const StandInMachine system(test::fixture("two-rail.xml"));
  const std::string missing = system.root() + "/missing.xml", damaged = system.root() + "/damaged.xml";
  system.write("/damaged.xml", "<system><cpu>");
  EXPECT_THROW(detect(system, {{"SENNIT_TOPO_FILE", missing}}), Error);
  EXPECT_THROW(detect(system, {{"SENNIT_TOPO_FILE", damaged}}), Error);
  EXPECT_NO_THROW(detect(system, {{"SENNIT_TOPO_FILE", test::fixture("two-rail.xml")}, {"NCCL_TOPO_FILE", damaged}}));
  system.write("/empty.xml", "");
  for (const std::string& file : {missing, damaged, system.root() + "/empty.xml"}) {
    testing::internal::CaptureStderr();
    const Machine found = detect(system, {{"NCCL_TOPO_FILE", file}});
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr(file));
    EXPECT_THAT(found.remarks, ElementsAre(HasSubstr("NCCL_TOPO_FILE is ignored")));
    expect_same_devices(found, system.machine());
  }
}

// hwloc's plug-in gives libxml2 a handler for errors, which must outlast the detection.
TEST(Detection, LeavesLibxml2FitForTheProgram) {
  const OptionalLibrary libxml("libxml2.so.2");
  const auto parse_text = libxml.find<void*(const char*, int)>("xmlParseMemory");
  ASSERT_NE(parse_text, nullptr) << "install libhwloc-plugins";
  detect(StandInMachine(test::fixture("two-rail.xml")));
  EXPECT_EQ(parse_text("<a><b></a>", 10), nullptr);
}

TEST(Detection, RunsOnceInAProcessAndAgainAfterAFailureOrAFork) {
  const StandInMachine four(test::fixture("two-rail.xml"));
  const auto in_child = [](const auto& holds) {
    const pid_t child = fork();
    if (child == 0) _exit(holds() ? 0 : 1);
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  };
  const auto nics = [] { return this_machine().all_of(NodeKind::kNic).size(); };
  EXPECT_TRUE(in_child([&] {
    const WithVariables variables(four.variables());
    try {
      const WithVariables bad({{"SENNIT_TOPO_FILE", four.root() + "/missing.xml"}});
      this_machine();
      return false;
    } catch (const Error&) {
    }
    const Machine* seen = nullptr;
    std::thread other([&] { seen = &this_machine(); });
    const Machine* own = &this_machine();
    other.join();
    const WithVariables changed(Settings{{"HWLOC_SYNTHETIC", "pu:2"}, {"HWLOC_FSROOT", ""}});
    return seen == own && nics() == 2 && in_child([&] { return nics() == 0; });
  }));
}

}  // namespace
}  // namespace sennit::topo::detect_tests
