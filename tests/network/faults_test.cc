// Ranks, machines and networks that fail, and interfaces that lead nowhere.
#include <sys/resource.h>

#include <csignal>

#include "network/cluster.h"
#include "support/ints.h"
#include "support/process.h"

namespace sennit::test {
namespace {

constexpr const char* kHostile = STAND_INS "/libsennit_transport_hostile.so";

class NetworkFault : public testing::Test {
  void SetUp() override { REQUIRE_NAMESPACES(); }
};

TEST_F(NetworkFault, ADeadRankIsNamedOnEveryMachine) {
  const Cluster cluster(3);
  for (const int victim : {0, 4}) {
    cluster.launch({0, 0, 1, 1, 2}, [&](Rank& rank) {
      const Comm comm = rank.join();
      rank.barrier();
      if (rank.index == victim) rank.die();
      wait_until([&] { return sennit_comm_status(comm) != SENNIT_SUCCESS; });
      Ints data = ints(kManyInts, 1);
      EXPECT_ERROR(sum(data, comm), REMOTE, rank_name(victim) + " (host");
    });
  }
}

TEST_F(NetworkFault, ARankThatLeavesEarlyOrAbortsIsNamed) {
  const Cluster cluster(3);
  for (const bool aborts : {false, true}) {
    cluster.launch({0, 1, 2}, [&](Rank& rank) {
      Comm comm = rank.join();
      EXPECT_TRUE(works(comm));
      rank.barrier();
      if (rank.index == 2) {
        EXPECT_OK((aborts ? sennit_comm_abort : sennit_comm_destroy)(comm.release()));
        return;
      }
      EXPECT_TRUE(failed_with(sennit_barrier(comm, SENNIT_BLOCKING),
                              aborts ? SENNIT_ERROR_ABORTED : SENNIT_ERROR_REMOTE, {"rank 2 (host2"}));
    });
  }
}

TEST_F(NetworkFault, TheRankWithAnotherCountIsNamedAlsoUnderAnotherAlgorithm) {
  const Cluster cluster(2);
  for (const size_t odd : {size_t{11}, kManyInts}) {
    cluster.launch({0, 0, 1, 1}, [&](Rank& rank) {
      const Comm comm = rank.join();
      Ints data = ints(rank.index == 3 ? odd : 10, 1);
      rank.barrier();
      EXPECT_ERROR(sum(data, comm), MISMATCH, "rank 3 (", std::to_string(odd) + " x int32", "10 x int32");
    });
  }
}

TEST_F(NetworkFault, ALateRankIsNamedAtTheTimeoutAndNotItsNeighbours) {
  Cluster(3).launch({0, 1, 2}, [](Rank& rank) {
    sennit_config config = config_with("ring");
    config.timeout_seconds = 2;
    const Comm comm = rank.join(config);
    EXPECT_TRUE(works(comm));
    if (rank.index == 1) return rank.await(2);
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), TIMEOUT, "rank 1 (host1", "latest call is #1");
    rank.post();
  });
}

TEST_F(NetworkFault, APartitionTellsWhoCannotReachWhom) {
  const Cluster cluster(2);
  cluster.launch({0, 1}, [&](Rank& rank) {
    const Comm comm = rank.join(config_with_timeout(6));
    EXPECT_TRUE(works(comm));
    EXPECT_STREQ(comm.info().transport, "tcp");
    rank.barrier();
    if (rank.index == 0) {
      cluster.run(0,
                  "nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; policy drop; }; "
                  "add chain inet cut out { type filter hook output priority 0; policy drop; }'");
    }
    rank.barrier();
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), REMOTE, "cannot reach " + rank_name(1 - rank.index));
  });
}

TEST_F(NetworkFault, AContainerBridgeAndADeadInterfaceAreAvoided) {
  const Cluster cluster(2, 2);
  for (int host = 0; host < 2; ++host) {
    cluster.run(host, "ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0");
  }
  cluster.run(2, "ip link set r0h1 nomaster");
  cluster.launch({0, 1}, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(kManyInts, 1);
    ASSERT_OK(sum(data, comm));
    rank.barrier();
    EXPECT_GE(bytes_sent("eth1"), 4 * kManyInts);
  });
}

TEST_F(NetworkFault, WithoutIpv4TheBytesGoByIpv6OnTheInterfaceThatIsAskedFor) {
  const Cluster cluster(2, 2);
  for (int host = 0; host < 2; ++host) {
    cluster.run(host,
                "ip -4 addr flush dev eth1; ip addr add fd00::" + std::to_string(host + 1) + "/64 dev eth1 nodad");
  }
  cluster.launch({0, 1}, [](Rank& rank) {
    set_variables({{"SENNIT_INTERFACES", rank.index == 0 ? "eth1" : "^eth0"}});
    const Comm comm = rank.join();
    Ints data = ints(kManyInts, 1);
    ASSERT_OK(sum(data, comm));
    rank.barrier();
    EXPECT_GE(bytes_sent("eth1"), 4 * kManyInts);
    EXPECT_LT(bytes_sent("eth0"), 10'000);
  });
}

// Returns the rank's log.
std::string log_of_joining(Rank& rank, const char* transport) {
  return capture_log([&] {
    const Comm comm = rank.join();
    EXPECT_TRUE(works(comm));
    EXPECT_STREQ(comm.info().transport, transport);
    rank.barrier();
  });
}

TEST_F(NetworkFault, TheLogSaysWhatEachPairUsesAndWhyNothingBetter) {
  Cluster(2).launch({0, 1}, [](Rank& rank) {
    set_variables({{"SENNIT_LOG", "info"}, {"SENNIT_VERBS_DEVICES", "none"}, {"NCCL_NET_PLUGIN", "none"}});
    const std::string log = log_of_joining(rank, "tcp");
    for (const std::string& words : {"reaches " + rank_name(1 - rank.index) + " by tcp", std::string("eth0 to 10.0.0."),
                                     std::string("not verbs: ")}) {
      EXPECT_TRUE(mentions(log, words)) << log;
    }
  });
}

TEST_F(NetworkFault, ALowLimitOnLockedMemoryIsExplainedAndTcpTakesOver) {
  Cluster(1, 0).launch({0, 0}, [](Rank& rank) {
    set_variables({{"SENNIT_HOST_ID", std::to_string(rank.index)},
                   {"SENNIT_LOG", "info"},
                   {"SENNIT_TRANSPORTS", kHostile + std::string(",tcp")}});
    const rlimit low{64 << 10, 64 << 10};
    if (rank.index == 1) setrlimit(RLIMIT_MEMLOCK, &low);
    const std::string log = log_of_joining(rank, "tcp");
    for (const char* words : {"on rank 1", "64 KiB", "ulimit -l unlimited"}) EXPECT_TRUE(mentions(log, words)) << log;
  });
}

TEST_F(NetworkFault, APortThatGoesDownIsNamed) {
  const bool is_real = std::getenv("SOFT_ROCE_GUEST") != nullptr;
  const auto body = [&](Rank& rank) {
    set_variables({{"SENNIT_HOST_ID", std::to_string(rank.index)},
                   {"SENNIT_TRANSPORTS", is_real ? "verbs" : kHostile},
                   {"HOSTILE_VERBS", "breaks"}});
    const Comm comm = rank.join(config_with_timeout(60));
    EXPECT_TRUE(works(comm));
    rank.barrier();
    if (is_real && rank.index == 0) {
      ASSERT_EQ(std::system("ip link set rail1 down"), 0);
    }
    Ints data = ints(50'000, 0);
    sennit_status status = SENNIT_SUCCESS;
    while (status == SENNIT_SUCCESS) status = sum(data, comm);
    EXPECT_ERROR(status, REMOTE, "link from rank", "port is down");
  };
  if (!is_real) return Cluster(1, 0).launch({0, 0}, body);
  run_processes(2, body);
  EXPECT_EQ(std::system("ip link set rail1 up; until rdma link show rxe1/1 | grep -q ACTIVE; do sleep 0.1; done"), 0);
}

TEST_F(NetworkFault, BadSettingsAreRefusedOnEveryRank) {
  const Cluster cluster(2);
  for (const auto& bad : std::map<std::string, std::string>{
           {"SENNIT_TRANSPORTS", "tpc"}, {"SENNIT_PORTS", "9-1"}, {"SENNIT_INTERFACES", "ib"}}) {
    cluster.launch({0, 1}, [&](Rank& rank) {
      if (rank.index == 1) set_variables({bad});
      const auto gather = [](const void* send, void* receive, size_t bytes, void* self) {
        static_cast<Rank*>(self)->all_gather(send, receive, bytes);
        return 0;
      };
      Comm comm;
      EXPECT_ERROR(sennit_comm_init_all_gather(comm.out(), 2, rank.index, gather, &rank, nullptr), INVALID_ARGUMENT,
                   bad.first, bad.second);
    });
  }
}

}  // namespace
}  // namespace sennit::test
