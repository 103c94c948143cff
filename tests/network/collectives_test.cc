// Collectives across machines of any layout, and what they put on the wire. Over TCP, unless a test says otherwise.
#include "api/reproducible.h"
#include "network/cluster.h"
#include "support/checked_call.h"
#include "support/ints.h"
#include "support/process.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

TEST(AcrossMachines, EveryAlgorithmMatchesTheReferenceOnUnevenMachines) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(3);
  for (const std::vector<int>& hosts : {std::vector{0, 1, 2}, {0, 1, 0, 2, 1, 2, 0}}) {
    cluster.launch(hosts, [](Rank& rank) {
      const auto device = make_device();
      Random random(rank.size);
      for (const char* algorithm : kAlgorithms) {
        SCOPED_TRACE(algorithm);
        Endpoint endpoint(rank.join(config_with(algorithm, random.pick(kProtocols))), *device, size_t{12} << 20);
        for (const Collective collective : kCollectives) {
          if (!random.one_in(scaled(1, 4, 4))) continue;
          const size_t bytes = 1 + random.below(random.one_in(4) ? 700'000 : 3000);
          ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, rank.size), endpoint));
        }
      }
      EXPECT_GT(bytes_sent(), 100'000);
    });
  }
}

TEST(AcrossMachines, NoByteCrossesMoreOftenThanItMust) {
  REQUIRE_NAMESPACES();
  Cluster(3).launch({0, 0, 1, 1, 2, 2}, [](Rank& rank) {
    const auto device = make_device();
    Endpoint endpoint(rank.join(), *device, 0);
    // In counts, by all three machines. A flat ring would send 5, 15, 15, 3 and 3.
    const std::pair<Collective, double> least[] = {
        {kAllReduce, 4}, {kAllGather, 12}, {kReduceScatter, 12}, {kBroadcast, 2}, {kReduce, 2}};
    for (const auto& [collective, counts] : least) {
      const Call call{
          .collective = collective, .count = counts > 4 ? 60'000U : 600'000U, .type = SENNIT_INT32, .root = 3};
      rank.barrier();
      const uint64_t before = bytes_sent();
      rank.barrier();
      ASSERT_TRUE(runs_correctly(call, endpoint));
      rank.barrier();
      const std::vector<uint64_t> sent = rank.all_gather(bytes_sent() - before);
      const double total = static_cast<double>(sent[0] + sent[2] + sent[4]) / static_cast<double>(4 * call.count);
      EXPECT_GE(total, counts) << describe(call);
      EXPECT_LE(total, counts * 1.08) << describe(call);
    }
    EXPECT_STREQ(endpoint.comm.info().transport, "tcp");
  });
}

TEST(AcrossMachines, ReproducibleModeGivesTheReferencesBitsOnAnyPlacement) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(3);
  // Aligned blocks, blocks that cut across the pairwise tree, and ranks or pairs dealt out in turn.
  for (const std::vector<int>& hosts : {std::vector{0, 0, 0, 0, 1, 1, 1, 1, 2, 2},
                                        {0, 0, 0, 1, 1, 1, 2, 2, 2},
                                        {0, 1, 0, 1, 0, 1, 0, 1, 0},
                                        {0, 0, 1, 1, 2, 2, 0, 0, 1}}) {
    cluster.launch(hosts, [&](Rank& rank) {
      const auto device = make_device();
      Random random(hosts[3] + rank.size);
      Endpoint endpoint(rank.join(reproducible_config("ring", random.pick(kProtocols))), *device, 0);
      const std::set<std::string> all{"pairwise", "pairwise_tree"};
      EXPECT_EQ(expect_pairwise_results(endpoint, random, scaled(3'000'000, 700'000, 0)), all);
      for (const sennit_datatype type : {SENNIT_FLOAT32, SENNIT_BFLOAT16}) {
        expect_same_bits_in_any_buckets(endpoint, type, 200'000);
      }
    });
  }
}

TEST(AcrossMachines, ReproducibleModeGivesTheSameBitsOverAStandInForVerbs) {
  REQUIRE_NAMESPACES();
  Cluster(1, 0).launch(std::vector<int>(6), [](Rank& rank) {
    set_variables({{"SENNIT_HOST_ID", std::to_string(rank.index / 2)},
                   {"SENNIT_TRANSPORTS", STAND_INS "/libsennit_transport_hostile.so"}});
    const auto device = make_device();
    Random random(1);
    Endpoint endpoint(rank.join(reproducible_config()), *device, 0);
    EXPECT_TRUE(expect_pairwise_results(endpoint, random, 600'000).contains("pairwise"));
    EXPECT_STREQ(endpoint.comm.info().transport, "hostile");
  });
}

TEST(AcrossMachines, ReproducibleModeSendsNoMoreThanTheRingFromAlignedBlocks) {
  REQUIRE_NAMESPACES();
  Cluster(3).launch({0, 0, 1, 1, 2, 2}, [](Rank& rank) {
    const auto device = make_device();
    Endpoint endpoint(rank.join(reproducible_config()), *device, 0);
    const Call call{.count = 600'000, .values = Values::kRounded};
    rank.barrier();
    const uint64_t before = bytes_sent();
    rank.barrier();
    ASSERT_TRUE(runs_correctly(call, endpoint));
    rank.barrier();
    // Each machine sends 4/3 of the buffer. With two-shot it would be 8/3.
    EXPECT_NEAR(static_cast<double>(bytes_sent() - before) / static_cast<double>(4 * call.count), 1.4, 0.07);
  });
}

TEST(AcrossMachines, TwoRailsShareTheBytes) {
  REQUIRE_NAMESPACES();
  Cluster(2, 2).launch({0, 1}, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(4 * kManyInts, 1);
    ASSERT_OK(sum(data, comm));
    EXPECT_TRUE(all_are(data, 2));
    rank.barrier();
    for (const char* rail : {"eth0", "eth1"}) EXPECT_NEAR(bytes_sent(rail), 8 * kManyInts, kManyInts) << rail;
  });
}

TEST(AcrossMachines, ASplitGivesChildrenOnOneMachineAndOnSeveralAndLeaksNothing) {
  REQUIRE_NAMESPACES();
  Cluster(2).launch({0, 0, 1, 1}, [](Rank& rank) {
    std::optional<Resources> before;
    for (int again = 0; again < 2; ++again) {
      if (again == 1) before = count_resources();
      const Comm world = rank.join();
      Comm near, far;
      ASSERT_OK(sennit_comm_split(world, rank.index / 2, 0, near.out(), nullptr));
      ASSERT_OK(sennit_comm_split(world, rank.index % 2 == 0 ? 0 : SENNIT_NO_COLOR, 0, far.out(), nullptr));
      EXPECT_TRUE(works(near));
      EXPECT_STREQ(near.info().transport, "shm");
      if (far == nullptr) continue;
      EXPECT_TRUE(works(far));
      EXPECT_STREQ(far.info().transport, "tcp");
    }
    EXPECT_EQ(count_resources().descriptors, before.value().descriptors);
  });
}

TEST(SlowAcrossMachines, ThirtyTwoHostsOfTwoRanksKeepFewSocketsAndBuffers) {
  REQUIRE_NAMESPACES();
  std::vector<int> hosts(64);
  for (int rank = 0; rank < 64; ++rank) hosts[rank] = rank / 2;
  Cluster(32).launch(hosts, [](Rank& rank) {
    const size_t descriptors = count_resources().descriptors;
    const Comm comm = rank.join();
    for (const size_t count : {size_t{1}, size_t{20'000}, kManyInts}) {
      Ints data = ints(count, rank.index);
      ASSERT_OK(sum(data, comm));
      EXPECT_TRUE(all_are(data, 63 * 32));
    }
    EXPECT_STREQ(comm.info().transport, "tcp");
    EXPECT_GT(bytes_sent(), 4 * kManyInts);
    EXPECT_LE(comm.info().memory_bytes, size_t{32} << 20);
    EXPECT_LE(count_resources().descriptors - descriptors, 32);
    rank.barrier();
  });
}

}  // namespace
}  // namespace sennit::test
