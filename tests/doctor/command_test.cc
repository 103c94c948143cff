#include "doctor/doctoring.h"
#include "topology/detect/stand_in_machine.h"
#include "topology/samples.h"

namespace sennit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(Doctor, AloneChecksTheMachineAndSharedMemory) {
  const std::string report = doctor_says("sennit doctor", 0);
  EXPECT_THAT(report,
              AllOf(StartsWith("2 ranks on"), ContainsRegex("shm rank 1 [^ ]+ rank 0 "), HasSubstr("Problems: 0.")));
  for (const char* check : {"memlock", "ptrace", "cpu_quota", "driver", "peer_access", "acs", "iommu", "topology",
                            "rdma_ports", "gids", "tcp_ports", "interfaces", "links"}) {
    EXPECT_THAT(report, HasSubstr(fmt::format(" {} ", check)));
  }
}

TEST(Doctor, PrintsOneObjectUnderALauncher) {
  const std::string report = doctor_says("sennit run -n 3 sennit doctor --json", 0);
  EXPECT_THAT(report, AllOf(StartsWith(R"({ "format_version": 1,)"), HasSubstr(R"("healthy": true)"),
                            HasSubstr(R"("from": 2, "to": 1, "device": "host", "transport": "shm")")));
  EXPECT_EQ(report.rfind("format_version"), report.find("format_version"));
}

TEST(Doctor, RunsUnderMpirun) {
  if (kSanitizedBuild) GTEST_SKIP() << "the release build covers mpirun";
  if (std::string_view(SENNIT_MPIRUN).empty()) GTEST_SKIP() << "mpirun is not installed";
  EXPECT_THAT(
      doctor_says("unset HWLOC_SYNTHETIC; OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " SENNIT_MPIRUN
                  " --oversubscribe -n 3 env HWLOC_SYNTHETIC=pu:2 sennit doctor",
                  0),
      StartsWith("3 ranks on"));
}

TEST(Doctor, ExitsWithOneForAProblemAndTwoForUsage) {
  EXPECT_THAT(doctor_says("sennit doctor --device cuda --json", 1), HasSubstr(R"("healthy": false)"));
  expect_one_error("sennit doctor --seconds soon", 2, "--seconds");
  expect_one_error("sennit doctor --device tpu", 2, "--device");
}

TEST(Doctor, SaysWhatItHadNoTimeFor) {
  EXPECT_THAT(doctor_says("sennit doctor --seconds 0", 0),
              AllOf(HasSubstr("unchecked links time ran out for 1 pair"), Not(HasSubstr("ok links"))));
}

TEST(Doctor, PrintsTheLocalFindingsIfTheJobCannotForm) {
  EXPECT_THAT(
      doctor_says(
          "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID=0 SLURM_JOB_ID=$$ SENNIT_TIMEOUT=0.1 sennit doctor", 1),
      AllOf(HasSubstr("n/a memlock"), ContainsRegex("PROBLEM job the job did not form: .*rank 1")));
}

TEST(Doctor, FindsWrongDataAndOutlivesAFailure) {
  if (kSanitizedBuild) GTEST_SKIP() << "the sanitizer's runtime must be loaded first";
  const std::string doctor = " LD_PRELOAD=" SENNIT_BAD_LINK " sennit doctor";
  EXPECT_THAT(doctor_says("BAD_LINK=flip_bit" + doctor, 1),
              ContainsRegex("PROBLEM links shm: [0-9]+ words arrived wrong from rank 0 [^ ]+ to rank 1"));
  EXPECT_THAT(doctor_says("BAD_LINK=interrupt" + doctor, 1),
              AllOf(HasSubstr("n/a memlock"), HasSubstr("PROBLEM job the test of the links failed")));
}

#ifdef SENNIT_SIMULATOR
TEST(Doctor, TestsEachPairOfGpusAndFindsBrokenPeerAccess) {
  const std::string simulator =
      "unset CUDA_VISIBLE_DEVICES; LD_LIBRARY_PATH=" SENNIT_SIMULATOR " SENNIT_CUDA_MEMORY=2 ";
  EXPECT_THAT(doctor_says(simulator + "GPUSIM_DEVICES=3 sennit doctor", 0),
              AllOf(HasSubstr("unchecked links cuda_ipc: 6 links carried their data intact"), HasSubstr("SIMULATED")));
  EXPECT_THAT(doctor_says(simulator + "GPUSIM_PEER=lossy sennit doctor", 0),
              HasSubstr("advice links cuda_host: 2 links"));
}

TEST(Doctor, SortsGpuLinksByTheirPaths) {
  const StandInMachine server(fixture("two-rail.xml"));
  std::string script = "unset CUDA_VISIBLE_DEVICES HWLOC_SYNTHETIC; export LD_LIBRARY_PATH=" SENNIT_SIMULATOR;
  for (const auto& [name, value] : server.variables()) script += fmt::format(" {}={}", name, value);
  script += fmt::format(" GPUSIM_BUS_IDS={},{}", server.gpu_bus_ids()[0], server.gpu_bus_ids()[3]);
  EXPECT_THAT(doctor_says(script + " SENNIT_CUDA_MEMORY=2 SENNIT_TRANSPORTS=tcp; sennit doctor", 0),
              HasSubstr("cuda_ipc over NV4: 2 links"));
}
#endif

}  // namespace
}  // namespace sennit::test
