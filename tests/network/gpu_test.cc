// GPU collectives across machines, through the proxy. It is part of cuda_test.
#include "cuda/support/gpu.h"
#include "api/reproducible.h"
#include "cuda/support/machine.h"
#include "network/cluster.h"
#include "support/checked_call.h"
#include "support/process.h"

namespace sennit::test {
namespace {

void expect_collectives(Rank& rank, const char* algorithm, std::span<const Collective> collectives,
                        const char* transport) {
  SCOPED_TRACE(algorithm);
  Gpu gpu;
  Endpoint endpoint(rank.join(config_with(algorithm, "direct")), gpu);
  Random random(rank.size + algorithm[1]);
  for (const Collective collective : collectives) {
    const size_t bytes = 1 + random.below(random.one_in(4) ? 30'000 : 500);
    ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, rank.size), endpoint));
  }
  ASSERT_TRUE(runs_correctly({.count = 30'000}, endpoint));
  const std::string used = endpoint.comm.info().transport;
  EXPECT_TRUE(used == transport || (rank.size > 2 && used.starts_with("cuda_"))) << used;
}

TEST(GpusAcrossMachines, RunEveryCollectiveOverTcp) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(2);
  run({2}, [&](Rank& rank) {
    cluster.enter(rank.index);
    expect_collectives(rank, "auto", kCollectives, "tcp");
    rank.barrier();
    EXPECT_GE(bytes_sent(), 120'000);
  });
}

TEST(GpusAcrossMachines, RunEveryAlgorithmOnUnevenMachines) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(2);
  run({5}, [&](Rank& rank) {
    cluster.enter(rank.index % 2);
    for (const char* algorithm : {"ring", "tree", "halving_doubling"})
      expect_collectives(rank, algorithm, kMainCollectives, "tcp");
    EXPECT_GE(bytes_sent(), 3 * 120'000);
  });
}

TEST(GpusAcrossMachines, RunEveryAlgorithmOfReproducibleModeToTheReferencesBits) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(3);
  // Aligned blocks, and blocks that cut across the pairwise tree.
  for (const int each : {4, 3}) {
    run({9}, [&](Rank& rank) {
      cluster.enter(rank.index / each);
      Gpu gpu;
      Endpoint endpoint(rank.join(reproducible_config("ring")), gpu, 0);
      Random random(each);
      EXPECT_EQ(expect_pairwise_results(endpoint, random, 90'000),
                (std::set<std::string>{"pairwise", "pairwise_tree"}));
      expect_same_bits_in_any_buckets(endpoint, SENNIT_BFLOAT16, 3'000);
    });
  }
}

TEST(GpusAcrossMachines, UseGpuDirectWhereItsDataTestPassesAndHostMemoryElsewhere) {
  REQUIRE_NAMESPACES();
  REQUIRE_SIMULATOR("stand in for a NIC's access to GPU memory");
  const Cluster cluster(1, 0);
  run({2, Placement::kProcessesOnOneGpu, {{"CUDA_DEVICE_MAX_CONNECTIONS", "32"}}}, [&](Rank& rank) {
    cluster.enter(0);
    set_variables({{"SENNIT_HOST_ID", std::to_string(rank.index)},
                   {"SENNIT_LOG", "info"},
                   {"HOSTILE_VERBS", rank.index == 0 ? "" : "lossy"},
                   {"SENNIT_TRANSPORTS", STAND_INS "/libsennit_transport_hostile.so"}});
    const std::string log = capture_log([&] { expect_collectives(rank, "auto", kMainCollectives, "hostile"); });
    EXPECT_TRUE(mentions(log, rank.index == 0 ? "uses GPUDirect RDMA with hostile, by peer memory" : "was lost"))
        << log;
  });
}

TEST(GpusAcrossMachines, EndTheirKernelsAndNameADeadPeer) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(2);
  run({2}, [&](Rank& rank) {
    cluster.enter(rank.index);
    Gpu gpu;
    Endpoint endpoint(rank.join(), gpu, 0);
    ASSERT_TRUE(runs_correctly({}, endpoint));
    EXPECT_STREQ(endpoint.comm.info().transport, "tcp");
    rank.barrier();
    if (rank.index == 1) rank.die();
    const CheckedCall call({}, endpoint);
    ASSERT_OK(call.issue(gpu.stream(0)));
    EXPECT_ERROR(gpu.synchronize(), REMOTE, "rank 1 (host1");
  });
}

}  // namespace
}  // namespace sennit::test
