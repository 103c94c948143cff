// The checks of GPUs and of the PCIe tree.
#include <filesystem>

#include "doctor/clinic.h"

namespace sennit::command::doctor {
namespace {

using topo::NodeKind;

TEST(DoctorDriver, FindsWhatKeepsCudaFromTheGpus) {
  Clinic clinic(two_rails());
  clinic.context.cuda = {0, "the driver is too old. Check the NVIDIA driver"};
  EXPECT_THAT(clinic.check("driver", {{"NVML_STAND_IN_FILE", ""}}), Only(Level::kProblem, "not loaded"));
  clinic.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19");
  EXPECT_THAT(clinic.check("driver"), Only(Level::kProblem, "too old"));
  clinic.context.cuda = {4, ""};
  EXPECT_THAT(clinic.check("driver"), Only(Level::kPassed, "535.104.05, CUDA sees 4 GPUs"));
  EXPECT_THAT(clinic.check("driver", {{"NVML_STAND_IN_FILE", ""}}), Only(Level::kAdvice, "NVML does not"));
  EXPECT_THAT(clinic.check("driver", {{"NVML_STAND_IN_LOST", "2"}}), Only(Level::kProblem, "GPU2"));
  EXPECT_THAT(clinic.check("driver", {{"NVML_STAND_IN_FAULTS", "no_permission"}}), Only(Level::kUnchecked));
}

TEST(DoctorDriver, IsNeededOnlyWhereGpusAreThereOrAskedFor) {
  Clinic none(without_gpus(two_rails())), some(two_rails());
  EXPECT_THAT(none.check("driver"), Only(Level::kNotNeeded));
  none.context.needs_gpus = true;
  EXPECT_THAT(none.check("driver"), Only(Level::kProblem));
  some.context.ignores_gpus = true;
  for (const char* check : {"driver", "peer_access", "acs", "iommu"}) {
    EXPECT_THAT(some.check(check), Only(Level::kNotNeeded)) << check;
  }
}

TEST(DoctorPeerAccess, ComesFromNvml) {
  const auto with = [](topo::Answer answer) {
    return changed(pcie_server(), NodeKind::kGpu, [&](topo::Node& node) { node.gpu.p2p = answer; });
  };
  const Clinic able(with(topo::Answer::kYes)), unable(with(topo::Answer::kNo));
  EXPECT_THAT(able.check("peer_access"), Only(Level::kPassed));
  EXPECT_THAT(unable.check("peer_access"), Only(Level::kAdvice, "no peer access"));
  EXPECT_THAT(able.check("peer_access", {{"NVML_STAND_IN_FILE", ""}}), Only(Level::kUnchecked));
  EXPECT_THAT(able.check("peer_access", {{"NVML_STAND_IN_MIG", "1"}}), Only(Level::kAdvice, "GPU1: MIG"));
  EXPECT_THAT(able.check("peer_access", {{"SENNIT_CUDA_P2P", "0"}}), Only(Level::kAdvice, "SENNIT_CUDA_P2P"));
  const auto start_two = [](Subject& subject) {
    subject.context = {.ranks = 2, .is_users_job = true, .cuda = {8, ""}};
  };
  EXPECT_THAT(able.check("peer_access", {}, start_two), Only(Level::kUnchecked, "2 of 8"));
}

TEST(DoctorTopology, RepeatsTheWarningsOfTopo) {
  EXPECT_THAT(Clinic(two_rails()).check("topology"), Only(Level::kPassed, "4 GPUs"));
  const Clinic narrow(changed(two_rails(), NodeKind::kGpu, [](topo::Node& node) {
    if (node.gpu.index == 3) node.uplink = {16, 4, 16, 0};
  }));
  EXPECT_THAT(narrow.check("topology"), Only(Level::kAdvice, "GPU3: the PCIe link is x4"));
  EXPECT_THAT(Clinic(two_rails()).check("topology", {{"NCCL_TOPO_FILE", narrow.root() + "/missing.xml"}}),
              Only(Level::kAdvice, "NCCL_TOPO_FILE is ignored"));
}

// Configuration space in which ACS follows error reporting, and offers every control.
std::string config_with_acs(char control) {
  std::string config(4096, '\0');
  config.replace(0x100, 4, "\x01\x00\x81\x14", 4);
  config.replace(0x148, 6, "\x0d\x00\x01\x00\x7f\x00", 6);
  config[0x14e] = control;
  return config;
}

// Of the bridge `hops` above the device. Returns the bridge's bus id.
std::string set_config(const Clinic& clinic, const std::string& device, int hops, const std::string& config) {
  std::filesystem::path folder = std::filesystem::canonical(clinic.root() + "/sys/bus/pci/devices/" + device);
  for (int hop = 0; hop < hops; ++hop) folder = folder.parent_path();
  std::ofstream(folder / "config") << config;
  return folder.filename();
}

TEST(DoctorAcs, NamesTheBridgeThatRedirects) {
  const Clinic clinic(two_rails());
  const char* nic = "0000:24:00.0";
  for (const char* device : {"0000:22:00.0", "0000:23:00.0", nic, "0000:a2:00.0", "0000:a3:00.0", "0000:a4:00.0"}) {
    set_config(clinic, device, 1, config_with_acs(0x01));  // source validation alone is harmless
    set_config(clinic, device, 3, config_with_acs(0x1d));  // and so is a root port
  }
  EXPECT_THAT(clinic.check("acs"), Only(Level::kPassed, "6 bridges"));
  for (const char control : {'\x04', '\x08', '\x20'}) {
    const std::string bridge = set_config(clinic, nic, 1, config_with_acs(control));
    EXPECT_THAT(clinic.check("acs"), Only(Level::kProblem, "ACS on " + bridge + " sends"));
  }
  EXPECT_THAT(clinic.check("acs", {{"SENNIT_TRANSPORTS", "tcp"}}), Only(Level::kNotNeeded));
  set_config(clinic, nic, 1, config_with_acs(0x1d).replace(0x103, 1, "\x10").replace(0x102, 1, "\x01"));
  EXPECT_THAT(clinic.check("acs"), Only(Level::kPassed)) << "a list that loops before it comes to ACS";
  set_config(clinic, nic, 1, config_with_acs(0x1d).substr(0, 64));  // all that a plain user gets
  EXPECT_THAT(clinic.check("acs"), Only(Level::kUnchecked, "1 bridge"));
}

TEST(DoctorIommu, ObjectsOnlyToTranslation) {
  const Clinic clinic(pcie_server());
  EXPECT_THAT(clinic.check("iommu"), Only(Level::kPassed, "off"));
  clinic.link("/sys/bus/pci/devices/0000:23:00.0/iommu_group", "/sys/kernel/iommu_groups/7");
  EXPECT_THAT(clinic.check("iommu"), Only(Level::kUnchecked));
  clinic.write("/sys/kernel/iommu_groups/7/type", "identity");
  EXPECT_THAT(clinic.check("iommu"), Only(Level::kPassed, "passes"));
  clinic.write("/sys/kernel/iommu_groups/7/type", "DMA-FQ");
  EXPECT_THAT(clinic.check("iommu"), Only(Level::kProblem, "for GPU4,"));
  EXPECT_THAT(clinic.check("iommu", {}, [](Subject& subject) { subject.machine.nodes[0].cpu.arch = "arm64"; }),
              Only(Level::kAdvice));
}

TEST(DoctorAcsAndIommu, AreUncheckedWhereTheyCannotBeSeen) {
  const Clinic guest(pcie_server()), container(pcie_server());
  guest.write("/proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu sse hypervisor avx");
  container.remove("/sys/bus");
  for (const char* check : {"acs", "iommu"}) {
    EXPECT_THAT(guest.check(check), Only(Level::kUnchecked, "virtual machine"));
    EXPECT_THAT(container.check(check), Only(Level::kUnchecked, "sysfs"));
  }
}

}  // namespace
}  // namespace sennit::command::doctor
