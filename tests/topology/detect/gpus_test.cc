#include "topology/detect/detecting.h"

namespace sennit::topo::detect_tests {
namespace {

constexpr Libraries kOldDriver{.nvml = SENNIT_OLD_NVML_STAND_IN, .verbs = SENNIT_VERBS_STAND_IN};

TEST(DetectedGpus, LinksSurviveOldDriversHypervisorsAndSleep) {
  for (const char* name : {"dgx1.xml", "nvswitch.xml"}) {
    const StandInMachine system(test::fixture(name));
    for (const Libraries& libraries : {kStandIns, kOldDriver}) {
      for (const char* fault : {"", "hidden_switches", "unaddressed_switches"}) {
        EXPECT_EQ(links_of(detect(system, {{"NVML_STAND_IN_FAULTS", fault}}, libraries)), links_of(system.machine()))
            << name << ' ' << libraries.nvml << ' ' << fault;
      }
    }
  }
  const StandInMachine system(test::fixture("nvswitch.xml"));
  EXPECT_EQ(links_of(detect(system, {{"NVML_STAND_IN_FAULTS", "asleep"}})), links_of(system.machine()));
  const Machine forbidden = detect(system, {{"NVML_STAND_IN_FAULTS", "no_permission"}});
  EXPECT_THAT(forbidden.links, IsEmpty());
  EXPECT_THAT(of_each_gpu(forbidden, &Gpu::dead_nvlinks), testing::AllOf(testing::SizeIs(8), Each(0)));
  EXPECT_THAT(forbidden.remarks, ElementsAre(HasSubstr("does not permit")));
}

TEST(DetectedGpus, AContainerSeesOnlyItsOwnAndNoInventedSwitch) {
  const StandInMachine system(test::fixture("dgx1.xml"));
  const Settings blind{{"HWLOC_SYNTHETIC", "pu:2"}, {"HWLOC_FSROOT", ""}};
  for (const Libraries& libraries : {kStandIns, kOldDriver}) {
    for (Settings settings : {Settings{}, blind}) {
      settings["NVML_STAND_IN_GPUS"] = "1,2,5";
      Machine found = detect(system, settings, libraries);
      EXPECT_THAT(links_of(found), ElementsAre("GPU0 - GPU1 x2", "GPU0 - GPU2 x2"));
      EXPECT_THAT(of_each_gpu(found, &Gpu::dead_nvlinks), ElementsAre(0, 0, 0));
      EXPECT_EQ(gpu_at(found, 2).bus_id, "0000:a3:00.0");
    }
  }
  const Machine found = detect(system, {{"NVML_STAND_IN_FORBIDDEN", "0-4"}, {"NVML_STAND_IN_LOST", "6"}});
  EXPECT_THAT(of_each_gpu(found, &Gpu::index), ElementsAre(5, 7));
  EXPECT_THAT(found.remarks, ElementsAre(HasSubstr("\"GPU is lost\" of GPU6"), HasSubstr("does not show 6 of")));
}

TEST(DetectedGpus, OnlyALinkThatShouldBeUpCountsAsDead) {
  const auto dead_in = [](const Machine& machine) {
    return of_each_gpu(detect(StandInMachine(machine)), &Gpu::dead_nvlinks);
  };
  Machine mesh = read_fixture("two-rail.xml");
  ASSERT_EQ(links_of({.name = {}, .nodes = mesh.nodes, .links = {mesh.links[0]}, .remarks = {}})[0], "GPU0 - GPU1 x4");
  mesh.links[0].lanes = 3;
  EXPECT_THAT(dead_in(mesh), ElementsAre(1, 1, 0, 0));

  Machine switched = read_fixture("nvswitch.xml");
  for (Link& link : switched.links) link.lanes = 8;  // as in an H800
  EXPECT_THAT(dead_in(switched), Each(0));
  switched.links.pop_back();
  switched.links[0].lanes = 6;
  EXPECT_THAT(dead_in(switched), ElementsAre(2, 0, 0, 0, 0, 0, 0, 8));

  Machine cards = read_fixture("pcie.xml");
  const std::vector<int> gpus = cards.all_of(NodeKind::kGpu);
  cards.links.push_back({LinkKind::kNvlink, gpus[0], gpus[4], 12, 0});  // one bridged pair
  EXPECT_THAT(dead_in(cards), Each(0));
}

TEST(DetectedGpus, PartitionedOnesHaveNoPeers) {
  const Machine found = detect(StandInMachine(test::fixture("nvswitch.xml")), {{"NVML_STAND_IN_MIG", "0-5"}});
  EXPECT_THAT(of_each_gpu(found, &Gpu::is_mig), ElementsAre(true, true, true, true, true, true, false, false));
  EXPECT_THAT(links_of(found), ElementsAre("GPU6 - NVSwitch x18", "GPU7 - NVSwitch x18"));
  EXPECT_THAT(of_each_gpu(found, &Gpu::dead_nvlinks), Each(0));
  EXPECT_EQ(of_each_gpu(found, &Gpu::p2p)[0], Answer::kNo);
}

TEST(DetectedGpus, TellTheirDomainAndTheirLinkToTheCpu) {
  Machine truth = read_fixture("nvswitch.xml");
  const std::string domain = "00112233445566778899aabbccddeeff.32766";
  gpu_at(truth, 7).gpu.domain = domain;
  const int last = truth.all_of(NodeKind::kGpu)[7];
  truth.links.push_back({LinkKind::kC2c, last, truth.cpu_of(last), 10, 44.712});
  const StandInMachine system(truth);
  const Machine found = detect(system);
  EXPECT_THAT(of_each_gpu(found, &Gpu::domain), ElementsAre("", "", "", "", "", "", "", domain));
  EXPECT_THAT(links_of(found), Contains("CPU1 - GPU7 x10"));
  EXPECT_EQ(found.links.back().kind, LinkKind::kC2c);
  EXPECT_DOUBLE_EQ(found.links.back().lane_gbps, 44.712);

  const Machine unmanaged = detect(system, {{"NVML_STAND_IN_FAULTS", "no_fabric_manager"}});
  EXPECT_THAT(of_each_gpu(unmanaged, &Gpu::domain), Each(""));
  EXPECT_THAT(unmanaged.remarks, ElementsAre(HasSubstr("nvidia-fabricmanager")));
}

TEST(DetectedGpus, NvlinksMayLeadToTheCpu) {
  Machine truth = read_fixture("two-rail.xml");
  truth.links.clear();
  for (const int gpu : truth.all_of(NodeKind::kGpu))
    truth.links.push_back({LinkKind::kNvlink, gpu, truth.cpu_of(gpu), 3, 0});
  const StandInMachine system(truth);
  system.write("/sys/bus/pci/devices/fd00:00:00.0/class", "0x068001");
  for (const Libraries& libraries : {kStandIns, kOldDriver}) {
    EXPECT_THAT(links_of(detect(system, {}, libraries)),
                ElementsAre("CPU0 - GPU0 x3", "CPU0 - GPU1 x3", "CPU1 - GPU2 x3", "CPU1 - GPU3 x3"));
  }
}

TEST(DetectedGpus, PeerAccessOverPcieIsNotToldByAnNvlink) {
  Machine truth = read_fixture("pcie.xml");
  EXPECT_THAT(of_each_gpu(detect(StandInMachine(truth)), &Gpu::p2p), Each(Answer::kYes));
  const std::vector<int> gpus = truth.all_of(NodeKind::kGpu);
  for (const int gpu : gpus) truth.nodes[gpu].gpu.p2p = Answer::kNo;
  truth.links.push_back({LinkKind::kNvlink, gpus[0], gpus[4], 4, 0});
  EXPECT_THAT(of_each_gpu(detect(StandInMachine(truth)), &Gpu::p2p), Each(Answer::kNo));
}

TEST(DetectedGpus, PcieLinksAreAsTrainedAndNotAsIdle) {
  const StandInMachine system(test::fixture("two-rail.xml"));
  const std::string devices = "/sys/bus/pci/devices/", nic = "0000:24:00.0";
  system.write(devices + system.gpu_bus_ids()[0] + "/current_link_width", "8");
  system.write(devices + system.gpu_bus_ids()[1] + "/../max_link_speed", "8.0 GT/s PCIe");
  system.write(devices + nic + "/current_link_speed", "2.5 GT/s PCIe");
  Machine found = detect(system, {{"NVML_STAND_IN_FILE", ""}});
  EXPECT_EQ(gpu_at(found, 0).uplink, (PciLink{16, 8, 16, 0}));
  EXPECT_EQ(gpu_at(found, 1).uplink, (PciLink{8, 16, 16, 0}));
  EXPECT_EQ(found.nodes[found.find_bus_id(nic)].uplink, (PciLink{2.5, 16, 16, 0}));
  // A hypervisor invents the port, while NVML sees the real one.
  found = detect(system);
  EXPECT_EQ(gpu_at(found, 1).uplink, (PciLink{16, 16, 16, 0}));
}

}  // namespace
}  // namespace sennit::topo::detect_tests
