// `sennit doctor` on hosts that are network namespaces.
#include "network/cluster.h"

#include "doctor/doctoring.h"

namespace sennit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// One rank on each host, as torchrun starts them. The status is rank 0's. `last` has variables for the last rank.
std::string on_each_host(const Cluster& cluster, int hosts, const std::string& last = "") {
  std::string script =
      fmt::format("export WORLD_SIZE={} MASTER_ADDR={} MASTER_PORT=29500; ", hosts, Cluster::address(0));
  for (int host = hosts - 1; host >= 0; --host) {
    script += fmt::format("{0} RANK={1} SENNIT_HOST_ID=host{1} nsenter --net={2} sennit doctor {3} ",
                          host == hosts - 1 ? last : "", host, cluster.path(host), host > 0 ? "&" : ";");
  }
  return script + "status=$?; wait; exit $status";
}

TEST(DoctorCluster, NamesTheHostThatTcSlowed) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(3);
  cluster.run(1, "tc qdisc add dev eth0 root tbf rate 100mbit burst 32kb latency 20ms");
  EXPECT_THAT(doctor_says(on_each_host(cluster, 3), 1),
              AllOf(HasSubstr("PROBLEM links tcp: host1 sends slowly to all 2 partners"), HasSubstr("Problems: 1.")));
}

TEST(DoctorCluster, NamesNoLinkOfAHealthyOneAndMergesItsHosts) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(3);
  EXPECT_THAT(doctor_says(on_each_host(cluster, 3, "SENNIT_PROCESS_VM=0"), 0),
              AllOf(HasSubstr("tcp host2 host1"), Not(HasSubstr("SLOW")), HasSubstr("ok interfaces eth0"),
                    HasSubstr("ptrace [host0, host1] one rank"), HasSubstr("ptrace [host2] SENNIT_PROCESS_VM")));
}

#ifdef SENNIT_SIMULATOR
TEST(DoctorCluster, TestsGpusAcrossHosts) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(2);
  const std::string simulator =
      "unset CUDA_VISIBLE_DEVICES; export SENNIT_CUDA_MEMORY=4 LD_LIBRARY_PATH=" SENNIT_SIMULATOR "; ";
  EXPECT_THAT(doctor_says(simulator + on_each_host(cluster, 2), 0),
              HasSubstr("tcp for GPUs: 2 links carried their data intact"));
}
#endif

}  // namespace
}  // namespace sennit::test
