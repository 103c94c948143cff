// How ranks on several machines meet, and whom they turn away.
#include <netinet/in.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "base/wait.h"
#include "control/net/launched.h"
#include "control/net/tree_meeting.h"
#include "network/cluster.h"
#include "support/ints.h"
#include "support/process.h"

namespace sennit::test {
namespace {

using std::to_string;

class Bootstrap : public testing::Test {
  void SetUp() override { REQUIRE_NAMESPACES(); }
};

void as_rank(int rank, int size, const std::map<std::string, std::string>& more) {
  set_variables({{"RANK", to_string(rank)}, {"WORLD_SIZE", to_string(size)}});
  set_variables(more);
}

void expect_job(int size, int32_t value, int32_t total) {
  Comm comm;
  ASSERT_OK(sennit_comm_init_env(comm.out(), nullptr));
  EXPECT_EQ(comm.size(), size);
  Ints data = ints(50'000, value);
  const uint64_t before = bytes_sent();
  ASSERT_OK(sum(data, comm));
  EXPECT_TRUE(all_are(data, total));
  EXPECT_STREQ(comm.info().transport, "tcp");
  EXPECT_GT(bytes_sent(), before + 40'000);
}

sennit_status try_to_join(double seconds) {
  Comm comm;
  const sennit_config config = config_with_timeout(seconds);
  return sennit_comm_init_env(comm.out(), &config);
}

TEST_F(Bootstrap, TwoTorchrunJobsShareHostsStartInAnyOrderAndRestart) {
  const Cluster cluster(2);
  for (int restart = 0; restart < 2; ++restart) {
    cluster.launch({0, 0, 1, 1, 0, 0, 1, 1}, [&](Rank& rank) {
      const int job = rank.index / 4, own = rank.index % 4;
      as_rank(own, 4,
              {{"MASTER_ADDR", "10.0.0.1"},
               {"MASTER_PORT", to_string(29500 + job)},
               {"TORCHELASTIC_RESTART_COUNT", to_string(own < 2 ? restart : 0)}});
      if (job == 0) set_variables({{"LOCAL_WORLD_SIZE", "2"}});
      if (own == 3 * restart) linger();
      for (int again = 0; again < 2; ++again) expect_job(4, job + 1, 4 * (job + 1));
    });
  }
}

TEST_F(Bootstrap, JobsThatDifferOnlyInTheirRootsHostKeepApart) {
  Cluster(2).launch({0, 1, 1, 0}, [](Rank& rank) {
    const int job = rank.index / 2;
    as_rank(rank.index % 2, 2, {{"SENNIT_ROOT", Cluster::address(job) + ":4000"}});
    if (rank.index % 2 == 1) linger();
    expect_job(2, job + 1, 2 * (job + 1));
  });
}

TEST_F(Bootstrap, SlurmWithoutPmiMeetsAtItsFirstNodeWithinTheRangeOfPorts) {
  const Cluster cluster(2);
  for (int host = 0; host < 2; ++host) {
    cluster.run(host,
                "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; "
                "add rule inet wall in tcp flags == syn tcp dport != 5000-5001 drop'");
  }
  cluster.launch({0, 1}, [](Rank& rank) {
    set_variables({{"SLURM_PROCID", to_string(rank.index)},
                   {"SLURM_STEP_NUM_TASKS", "2"},
                   {"SLURM_STEP_NUM_NODES", "2"},
                   {"SLURM_STEP_ID", "0"},
                   {"SLURM_JOB_ID", "7"},
                   {"SLURM_STEP_NODELIST", "10.0.0.[1-2,9],other"},
                   {"SENNIT_PORTS", "5000-5001"}});
    expect_job(2, 1, 2);
  });
}

TEST_F(Bootstrap, AUniqueIdServesWhenItsMakerIsNoRank) {
  Cluster(3).launch({0, 1, 1, 2}, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    Comm comm;
    if (rank.index != 0) {
      ASSERT_OK(sennit_comm_init_rank(comm.out(), 3, id, rank.index - 1, nullptr));
      EXPECT_TRUE(works(comm));
      EXPECT_STREQ(comm.info().transport, "tcp");
    }
    rank.barrier();
  });
}

TEST_F(Bootstrap, MissingRanksOtherSizesAndDuplicatesAreNamed) {
  const Cluster cluster(2);
  const auto expect = [&](const std::vector<std::pair<int, int>>& claims, sennit_status status, const char* words) {
    cluster.launch({0, 1, 1}, [&](Rank& rank) {
      as_rank(claims[rank.index].first, claims[rank.index].second, {{"SENNIT_ROOT", "10.0.0.1:4000"}});
      rank.barrier();
      EXPECT_TRUE(failed_with(try_to_join(status == SENNIT_ERROR_TIMEOUT ? 2 : 30), status, {words}));
    });
  };
  expect({{0, 6}, {1, 6}, {5, 6}}, SENNIT_ERROR_TIMEOUT, "ranks 2-4 of 6 did not join");
  expect({{0, 3}, {1, 3}, {2, 4}}, SENNIT_ERROR_MISMATCH, "the same size");
  expect({{0, 3}, {1, 3}, {1, 3}}, SENNIT_ERROR_INVALID_USAGE, "rank 1 is claimed twice");
}

// Stays open until the process ends.
void pester(const std::string& bytes) {
  sockaddr_storage address;
  const socklen_t length = net::Place{net::resolve("10.0.0.1").at(0), 4000}.fill(address);
  for (;; usleep(1000)) {
    const int stray = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(stray, reinterpret_cast<sockaddr*>(&address), length) == 0) {
      ::send(stray, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      return;
    }
    close(stray);
  }
}

TEST_F(Bootstrap, StraysAndOtherJobsRanksAreDroppedAndTheJobGoesOn) {
  Cluster(2).launch({0, 1, 1}, [](Rank& rank) {
    as_rank(std::min(rank.index, 1), 2,
            {{"SENNIT_ROOT", "10.0.0.1:4000"}, {"SENNIT_SECRET", rank.index == 2 ? "theirs" : "ours"}});
    if (rank.index == 1) rank.await(1);
    if (rank.index != 2) {
      expect_job(2, 1, 2);
      rank.post();
      return;
    }
    pester("GET / HTTP/1.1\r\nHost: 10.0.0.1\r\n\r\n");
    pester(net::Frame{net::FrameType::kClaim, std::string(20'000, 'x')}.encoded());
    pester(net::Frame{net::FrameType::kClaim, "short"}.encoded());
    EXPECT_ERROR(try_to_join(1), TIMEOUT, "another secret", "SENNIT_SECRET");
    for (int silent = 0; silent < 200; ++silent) pester("");
    rank.post();
    rank.await(3);
  });
}

TEST_F(Bootstrap, DifferentVersionsRefuseEachOther) {
  Cluster(2).launch({0, 1}, [](Rank& rank) {
    if (rank.index == 0) {
      as_rank(0, 2, {{"SENNIT_ROOT", "10.0.0.1:4000"}});
      EXPECT_ERROR(try_to_join(30), MISMATCH, "rank 1 version 9.0.0 (protocol 7)");
      return;
    }
    const net::Rendezvous root = net::rendezvous_as_set("10.0.0.1:4000", "RANK");
    const net::Claim newer{.versions = {90000, 7}, .from = 1, .to = net::kRootRank};
    try {
      for (;; usleep(1000))
        ASSERT_FALSE(net::dial({root.places(), {}, root.credentials, newer, "unknown layout"}, {now_seconds() + 5}));
    } catch (const Error& error) {
      EXPECT_TRUE(mentions(error.what(), "the job's root version 0.")) << error.what();
    }
  });
}

TEST_F(Bootstrap, ARootThatIsMalformedOrAbsentIsNamed) {
  Cluster(1).launch({0}, [](Rank&) {
    for (const char* bad : {"node", "node:0", "node:70000", "fd00::1:80", ":80"}) {
      as_rank(1, 2, {{"SENNIT_ROOT", bad}});
      EXPECT_ERROR(try_to_join(0.1), INVALID_ARGUMENT, "SENNIT_ROOT", bad);
    }
    as_rank(1, 2, {{"SENNIT_ROOT", "[::1]:4000"}});
    EXPECT_ERROR(try_to_join(0.1), TIMEOUT, "cannot reach rank 0", "[::1]:4000: Connection refused");
  });
}

#ifdef SENNIT_COMMAND
// The launchers start their daemons through a stand-in for ssh, so they see two hosts.
TEST_F(Bootstrap, OpenMpiAndMpichPassTheRootAndTheSecretWithNoVariableSet) {
  const Cluster cluster(2);
  const std::string agent = testing::TempDir() + "sennit-agent-" + to_string(getpid());
  std::ofstream(agent) << "#!/bin/sh\nwhile [ \"${1#-}\" != \"$1\" ]; do shift; done; shift\nexec nsenter --net="
                       << cluster.path(1) << " unshare --uts sh -c \"hostname second; $*\"\n";
  for (const std::string& launcher :
       {"mpirun.openmpi --allow-run-as-root --bind-to none --mca plm_rsh_agent " + agent + " --host 10.0.0.1,10.0.0.2",
        "mpiexec.hydra -iface eth0 -launcher rsh -launcher-exec " + agent + " -hosts 10.0.0.1,10.0.0.2"}) {
    cluster.run(0, fmt::format("chmod +x {}; log=$(SENNIT_LOG=info timeout 60 {} -n 2 " SENNIT_COMMAND
                               " bench all_reduce --device host -b 1K -e 1K 2>&1) || {{ echo \"$log\"; exit 1; }}\n"
                               "echo \"$log\" | grep 'reaches rank 1 by tcp'",
                               agent, launcher));
  }
  std::remove(agent.c_str());
}
#endif

}  // namespace
}  // namespace sennit::test
