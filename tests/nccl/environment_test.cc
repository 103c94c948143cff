// NCCL's variables: how they translate, and that they take effect.
#include <unistd.h>

#include "nccl/rig.h"

namespace sennit::nccl {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(NcclVariables, AreReadInTheirOwnSyntax) {
  struct Case {
    Variables given, expected;
  };
  const Case cases[] = {
      {{{"NCCL_DEBUG", "Info"}}, {{"SENNIT_LOG", "info"}}},
      {{{"NCCL_DEBUG", "WARN"}}, {}},
      {{{"NCCL_SOCKET_IFNAME", "^=docker0,lo"}}, {{"SENNIT_INTERFACES", "^=docker0,lo"}}},
      {{{"NCCL_SOCKET_FAMILY", "AF_INET6"}}, {{"SENNIT_IP_VERSION", "6"}}},
      {{{"NCCL_IB_HCA", "mlx5"}}, {{"SENNIT_VERBS_DEVICES", "=mlx5*:*"}}},
      {{{"NCCL_IB_HCA", "=mlx5_0:1,mlx5_1::2"}}, {{"SENNIT_VERBS_DEVICES", "=mlx5_0:1,mlx5_1:*"}}},
      {{{"NCCL_IB_HCA", "^mlx5_1:2"}}, {{"SENNIT_VERBS_DEVICES", "^=mlx5_1*:2"}}},
      {{{"NCCL_IB_GID_INDEX", "-1"}, {"NCCL_IB_TC", "0x6a"}}, {{"SENNIT_VERBS_TRAFFIC_CLASS", "106"}}},
      {{{"NCCL_IB_RETRY_CNT", "13"}}, {{"SENNIT_VERBS_RETRIES", "7"}}},
      {{{"NCCL_IB_DISABLE", "1"}}, {{"SENNIT_TRANSPORTS", "nccl_net,tcp"}}},
      {{{"NCCL_IB_DISABLE", "1"}, {"NCCL_NET", "Socket"}}, {{"SENNIT_TRANSPORTS", "tcp"}}},
      {{{"NCCL_NET", "AWS Libfabric"}}, {{"SENNIT_TRANSPORTS", "nccl_net"}}},
      {{{"NCCL_P2P_DISABLE", "0"}, {"NCCL_P2P_LEVEL", "LOC"}}, {{"SENNIT_CUDA_P2P", "0"}}},
      {{{"NCCL_NET_GDR_LEVEL", "SYS"}}, {{"SENNIT_GPU_DIRECT", "1"}}},
      {{{"NCCL_MAX_NCHANNELS", "4"}}, {{"SENNIT_CUDA_BLOCKS", "4"}}},
      {{{"NCCL_ALGO", "^Tree"}, {"NCCL_PROTO", "simple"}},
       {{"SENNIT_ALGORITHM", "ring"}, {"SENNIT_PROTOCOL", "staged"}}},
      {{{"NCCL_ALGO", "Ring,Tree"}, {"NCCL_PROTO", "^LL128"}}, {}}};
  for (const auto& [given, expected] : cases) {
    EXPECT_EQ(translate(given).settings, expected);
    EXPECT_THAT(translate(given).ignored, testing::IsEmpty());
  }
}

TEST(NcclVariables, ThatHaveNoCounterpartAreIgnoredByName) {
  const Variables given{{"NCCL_ALGO", "ring;allreduce:^tree"},
                        {"NCCL_PROTO", "LL128"},
                        {"NCCL_IB_SL", "99"},
                        {"NCCL_P2P_LEVEL", "PIX"},
                        {"NCCL_BUFFSIZE", "22"},
                        {"NCCL_COMM_BLOCKING", "x"}};
  EXPECT_THAT(translate(given).settings, testing::IsEmpty());
  EXPECT_EQ(translate(given).ignored.size(), given.size());
}

// The log of a job of two ranks.
std::string log_under(const Variables& variables) {
  return test::capture_log([&] {
    run(
        2,
        [](Rank& rank) {
          Communicator* comm = join(rank);
          EXPECT_EQ(sum_over(comm, 1), 2);
          EXPECT_EQ(getenv("SENNIT_LOG"), nullptr);
          ncclCommDestroy(comm);
        },
        variables);
  });
}

std::string path_of(const test::ScratchFile& file) { return "/proc/self/fd/" + std::to_string(file.descriptor()); }

TEST(NcclVariables, TakeEffectUnlessSennitsOwnAreSet) {
  const Variables given{{"NCCL_DEBUG", "INFO"}, {"NCCL_P2P_DISABLE", "1"}};
  EXPECT_THAT(log_under(given), testing::AllOf(HasSubstr("cuda_host"), Not(HasSubstr("ignored"))));
  Variables overridden = given;
  overridden["SENNIT_CUDA_P2P"] = "1";
  EXPECT_THAT(log_under(overridden), testing::AllOf(HasSubstr("cuda_ipc"), HasSubstr("the environment overrides")));
}

TEST(NcclVariables, ComeFromAFileTooAndTheLogNamesThoseIgnored) {
  const test::ScratchFile conf, log;
  dprintf(conf.descriptor(), "# NCCL_A=1\nNCCL_BUFFSIZE=8\nNCCL_DEBUG_FILE=/dev/null\nNCCL_COMM_BLOCKING=1\n");
  EXPECT_EQ(log_under({{"NCCL_CONF_FILE", path_of(conf)}, {"NCCL_DEBUG_FILE", path_of(log)}, {"NCCL_NTHREADS", "64"}}),
            "");
  EXPECT_THAT(log.text(), testing::MatchesRegex("[^\n]*ignored[^\n]*: NCCL_BUFFSIZE, NCCL_NTHREADS\n"));
}

TEST(NcclVariables, AreReadFromAFileAsWindowsSavesOrPeopleTypeIt) {
  Variables variables;
  add_assignments("\xef\xbb\xbfNCCL_DEBUG=INFO\r\n\r\n  NCCL_SOCKET_IFNAME = =eth0 \r\n#NCCL_NET=IB\r\nNCCL_ALGO=\r\n",
                  variables);
  EXPECT_EQ(variables, (Variables{{"NCCL_DEBUG", "INFO"}, {"NCCL_SOCKET_IFNAME", "=eth0"}}));
}

TEST(NcclVariables, ThatAreIgnoredAreNamedAlsoWhenRankZeroIsMadeLast) {
  const auto body = [](Rank& rank) {
    const UniqueId id = shared_id(rank);
    Communicator* comms[2];
    ncclGroupStart();
    for (const int own : {1, 0}) ncclCommInitRank(&comms[own], 2, id, own);
    ASSERT_NCCL(ncclGroupEnd());
    for (Communicator* comm : comms) ASSERT_NCCL(ncclCommDestroy(comm));
  };
  EXPECT_THAT(test::capture_log([&] { run(1, body, {{"NCCL_NTHREADS", "64"}}); }), HasSubstr("NCCL_NTHREADS"));
}

// Each of two ranks is a machine, and its log holds `pattern`.
void expect_between_machines(const char* pattern, Variables variables) {
  variables.insert({{"NCCL_SOCKET_IFNAME", "=lo"}, {"NCCL_SOCKET_FAMILY", "AF_INET"}, {"NCCL_DEBUG", "INFO"}});
  const auto body = [&](Rank& rank) {
    setenv("NCCL_HOSTID", rank.index == 0 ? "left" : "right", 1);
    const std::string log = test::capture_log([&] {
      Communicator* comm = join(rank);
      EXPECT_EQ(sum_over(comm, rank.index + 1), 3);
      ASSERT_NCCL(ncclCommAbort(comm));
    });
    EXPECT_THAT(log, testing::ContainsRegex(pattern));
  };
  run(2, body, variables);
}

TEST(NcclVariables, ChooseInterfacesBetweenMachines) {
  expect_between_machines(R"(by tcp \([^()]*to 127.0.0.1\))", {{"NCCL_NET", "Socket"}});
}

#ifdef VERBS_STAND_IN
TEST(NcclVariables, ReachTheQueuePairs) {
  expect_between_machines(R"(by hostile \([^:]*hostile1:2 to hostile1:2\))", {{"SENNIT_TRANSPORTS", VERBS_STAND_IN},
                                                                              {"HOSTILE_VERBS", "tuned"},
                                                                              {"NCCL_IB_HCA", "^=hostile0:2"},
                                                                              {"NCCL_IB_PKEY", "1"},
                                                                              {"NCCL_IB_SL", "3"},
                                                                              {"NCCL_IB_TIMEOUT", "22"},
                                                                              {"NCCL_IB_RETRY_CNT", "5"}});
}
#endif

}  // namespace
}  // namespace sennit::nccl
