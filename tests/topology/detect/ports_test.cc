#include "topology/detect/detecting.h"
#include "topology/detect/sysfs.h"

namespace sennit::topo::detect_tests {
namespace {

// As "0000:24:00.0 mlx5_0:1 200G infiniband down".
Texts ports_of(const Machine& machine) {
  constexpr const char* kLayers[] = {"unknown", "ethernet", "roce", "infiniband", "rdma"};
  Texts texts;
  for (const Node& node : machine.nodes) {
    for (const Port& port : node.ports) {
      texts.push_back(fmt::format("{} {}:{} {}G {}{}{}", node.bus_id, port.name, port.number, port.gbps * 8,
                                  kLayers[static_cast<int>(port.layer)], port.is_down ? " down" : "",
                                  port.is_virtual ? " virtual" : ""));
    }
  }
  return texts;
}

void add_interface(const StandInMachine& system, const std::string& device, const std::string& name, const char* state,
                   const char* speed) {
  const std::string folder = fmt::format("{}/net/{}", device, name);
  system.write(folder + "/operstate", state);
  system.write(folder + "/speed", speed);
  system.write(folder + "/flags", "0x1003");
  system.link("/sys/class/net/" + name, folder);
  if (device != "/sys/devices/virtual") system.link(folder + "/device", device);
}

void add_rdma_port(const StandInMachine& system, const std::string& folder, const char* rate, const char* state) {
  system.write(folder + "/rate", rate);
  system.write(folder + "/state", state);
  system.write(folder + "/link_layer", "Ethernet");
}

TEST(DetectedPorts, ComeFromSysfsWhateverHoldsThem) {
  const StandInMachine system(test::fixture("two-rail.xml"));
  add_rdma_port(system, "/sys/class/infiniband/mlx5_0/ports/2", "2.5 Gb/sec (1X SDR)", "2: INIT");
  add_interface(system, "/sys/bus/pci/devices/0000:24:00.0", "ib0", "up", "200000");
  system.write("/sys/class/infiniband/mlx5_1/node_type", "7: unspecified");
  add_rdma_port(system, "/sys/devices/virtual/infiniband/rxe0/ports/1", "10 Gb/sec (1X QDR)", "4: ACTIVE");
  system.link("/sys/class/infiniband/rxe0", "/sys/devices/virtual/infiniband/rxe0");
  add_interface(system, "/sys/devices/pci0000:00/0000:00:03.0/virtio2", "ens3", "unknown", "4294967295");
  add_interface(system, "/sys/devices/pci0000:00/0000:00:14.0/usb1/1-1", "usb0", "down", "100");
  add_interface(system, "/sys/devices/virtual", "eth0", "up", "10000");
  add_interface(system, "/sys/devices/virtual", "docker0", "down", "-1");
  add_interface(system, "/sys/devices/virtual", "veth1", "up", "10000");
  system.link("/sys/class/net/veth1/master", "/sys/devices/virtual/net/docker0");
  system.write("/sys/class/net/bonding_masters", "");
  const Machine found = detect(system, {}, {.nvml = kStandIns.nvml, .verbs = kMissingLibrary});
  EXPECT_THAT(ports_of(found),
              ElementsAre("0000:24:00.0 mlx5_0:1 200G infiniband", "0000:24:00.0 mlx5_0:2 2.5G roce down",
                          "0000:a4:00.0 mlx5_1:1 200G rdma", " rxe0:1 10G roce virtual", " usb0:0 0.1G ethernet down",
                          " eth0:0 10G ethernet virtual", "0000:00:03.0 ens3:0 0G ethernet"));
  EXPECT_THAT(found.remarks, ElementsAre(HasSubstr("rdma-core")));
}

TEST(DetectedPorts, ASavedDescriptionOfTheRealMachineKeepsItsSysfs) {
  const WithVariables described(Settings{{"HWLOC_SYNTHETIC", "pu:2"}});
  EXPECT_FALSE(Sysfs().has("/sys/devices"));
  const WithVariables real(Settings{{"HWLOC_THISSYSTEM", "1"}});
  EXPECT_TRUE(Sysfs().has("/sys/devices"));
}

TEST(DetectedPorts, VerbsTellsWhichCanBeOpenedAndWhatSysfsHides) {
  const StandInMachine system(test::fixture("two-rail.xml"));
  const Machine none = detect(system, {{"VERBS_STAND_IN_DEVICES", ""}});
  EXPECT_EQ(ports_of(none), ports_of(system.machine()));
  EXPECT_THAT(none.remarks, ElementsAre(HasSubstr("/dev/infiniband")));

  system.remove("/sys/class/infiniband/mlx5_1/ports");
  const Texts second{"0000:a4:00.0 mlx5_1:1 200G infiniband", "0000:a4:00.0 mlx5_1:2 50G roce down"};
  const Machine one = detect(system, {{"VERBS_STAND_IN_DEVICES", "mlx5_1"}});
  EXPECT_EQ(ports_of(one), second);
  EXPECT_THAT(one.remarks, Contains(HasSubstr("cannot open 1 of the 2")));
  const Machine under_file =
      detect(system, {{"VERBS_STAND_IN_DEVICES", "mlx5_1"}, {"NCCL_TOPO_FILE", test::fixture("two-rail.xml")}});
  EXPECT_EQ(under_file.find_bus_id("0000:24:00.0"), kNoNode);
}

TEST(DetectedPorts, GpuDirectNeedsAPeerMemoryModuleOrDmaBufOnBothSides) {
  const StandInMachine system(test::fixture("two-rail.xml"));
  const auto answer = [&](const char* dma_buf, const char* verbs = kStandIns.verbs) {
    const Machine found =
        detect(system, {{"VERBS_STAND_IN_DMA_BUF", dma_buf}}, {.nvml = kStandIns.nvml, .verbs = verbs});
    return found.nodes[found.all_of(NodeKind::kNic).at(0)].ports[0].gdr;
  };
  EXPECT_EQ(answer(""), Answer::kYes);
  system.remove("/sys/module/nvidia_peermem");
  EXPECT_EQ(answer("1"), Answer::kUnknown);
  system.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07");
  EXPECT_EQ(answer("1"), Answer::kNo);
  system.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.90.07");
  EXPECT_EQ(answer("1"), Answer::kYes);
  EXPECT_EQ(answer(""), Answer::kNo);
  EXPECT_EQ(answer("1", kMissingLibrary), Answer::kUnknown);
}

}  // namespace
}  // namespace sennit::topo::detect_tests
