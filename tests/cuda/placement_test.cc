// Wherever ranks are put, they find the best path that works, and say which.
#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "support/process.h"

namespace sennit::test {
namespace {

class Placed : public testing::TestWithParam<Placement> {};
INSTANTIATE_TEST_SUITE_P(Ranks, Placed, testing::ValuesIn(kPlacements),
                         [](const auto& placement) { return name_of(placement.param); });

TEST_P(Placed, EveryCollectiveMatchesTheReferenceOverTheExpectedTransport) {
  const Placement placement = GetParam();
  if (placement == Placement::kProcessPerGpu || placement == Placement::kThreadPerGpu) {
    REQUIRE_GPUS(2);
  }
  run({std::clamp(gpu_count(), 2, 3), placement}, [&](Rank& rank) {
    Member member(rank);
    for (const size_t bytes : {300, 20'000}) {
      for (const Call& call : every_collective(rank.size, bytes, bytes)) {
        ASSERT_TRUE(runs_correctly(call, member.endpoint));
      }
    }
    ASSERT_TRUE(runs_correctly({}, member.endpoint));
    EXPECT_EQ(member.comm.info().cuda_device, member.gpu.ordinal);
    const char* transports[] = {"cuda_ipc", "cuda_p2p", "cuda_ipc", "cuda_local", "cuda_host"};
    if (member.gpu.shares_windows() || placement == Placement::kPinnedHost) {
      EXPECT_STREQ(member.comm.info().transport, transports[static_cast<int>(placement)]);
    }
  });
}

TEST(OneThread, DrivesAGpuForEachRankWithOneLaunchOnEach) {
  REQUIRE_GPUS(2);
  const std::vector<int> devices = gpu_count() >= 4 ? std::vector{2, 0, 3, 1} : std::vector{1, 0};
  run_one_thread({}, [&] {
    Team team(devices, 0);
    ASSERT_TRUE(team.runs_correctly({}));
    for (size_t rank = 0; rank < devices.size(); ++rank) {
      EXPECT_EQ(team.ranks[rank].comm.info().cuda_device, devices[rank]);
    }
    for (const Call& call : every_collective(team.ranks[0].size, 8000, 1)) {
      const uint64_t before = counters().kernel_launches;
      ASSERT_TRUE(team.runs_correctly(call));
      EXPECT_LE(counters().kernel_launches - before, devices.size()) << describe(call);
    }
  });
}

void expect_cooperative_launches(Team& team, const Call& call, uint64_t launches) {
  const gpusim_counters before = counters();
  ASSERT_TRUE(team.runs_correctly(call));
  if (!is_simulated()) return;
  EXPECT_EQ(counters().kernel_launches - before.kernel_launches, launches) << describe(call);
  EXPECT_EQ(counters().cooperative_launches - before.cooperative_launches, launches) << describe(call);
}

class OneGpu : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Ranks, OneGpu, testing::Values(2, 3, 4, 8), testing::PrintToStringParamName());

TEST_P(OneGpu, RanksOfOneThreadAreOneCooperativeLaunchWithAnyNumberOfBlocks) {
  const int ranks = GetParam();
  for (const bool is_capped : {false, true}) {
    run_one_thread({{"SENNIT_CUDA_BLOCKS", is_capped ? "1" : "0"}, {"GPUSIM_SMS", "16"}}, [&] {
      Team team(std::vector<int>(ranks, 0));
      for (const size_t bytes : {200, 60'000 / ranks}) {
        for (const Call& call : every_collective(ranks, bytes, ranks)) {
          ASSERT_NO_FATAL_FAILURE(expect_cooperative_launches(team, call, 1));
        }
      }
      expect_cooperative_launches(team, {kAllReduce, 2001}, 1);
      EXPECT_STREQ(team.ranks[0].comm.info().transport, "cuda_local");
      if (is_capped) {
        EXPECT_EQ(team.ranks[0].comm.info().cuda_blocks, 1);
      }
    });
  }
}

TEST(OneThread, DrivesMoreRanksThanTheGpuHasMultiprocessors) {
  REQUIRE_SIMULATOR("be so small");
  run_one_thread({{"GPUSIM_SMS", "2"}}, [] {
    Team team(std::vector<int>(5, 0));
    for (const Call& call : every_collective(5, 3000, 1)) ASSERT_TRUE(team.runs_correctly(call));
    EXPECT_TRUE(team.runs_correctly({kAllReduce, 100}));
  });
}

TEST(OneThread, DrivesTwoRanksOnEachOfTwoGpus) {
  REQUIRE_GPUS(2);
  run_one_thread({}, [] {
    Team team({0, 1, 1, 0});
    for (const Call& call : every_collective(4, 8000, 2)) ASSERT_TRUE(team.runs_correctly(call));
    expect_cooperative_launches(team, {kAllReduce, 501}, 2);
    expect_cooperative_launches(team, {kAllGather, 5001}, 2);
  });
}

// Names for CUDA_VISIBLE_DEVICES, which may be set already.
std::pair<std::string, std::string> first_two_gpus() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream names(visible != nullptr ? visible : "0,1");
  std::string first, second;
  std::getline(std::getline(names, first, ','), second, ',');
  return {first, second};
}

TEST(VisibleDevices, MayDifferInEachProcess) {
  REQUIRE_GPUS(2);
  const auto [a, b] = first_two_gpus();
  // Each rank calls its GPU device 0. It may not see its peer's at all, or share it under another list.
  const std::vector<std::string> choices[] = {{a, b}, {b + "," + a, a + "," + b}, {b, b + "," + a, a + "," + b}};
  for (const std::vector<std::string>& visible : choices) {
    run({static_cast<int>(visible.size())}, [&](Rank& rank) {
      setenv("CUDA_VISIBLE_DEVICES", visible[rank.index].c_str(), 1);
      Gpu gpu(0);
      Endpoint endpoint(rank.join(), gpu);
      EXPECT_TRUE(works_on_gpu(endpoint));
      EXPECT_TRUE(
          runs_correctly({.count = 30'000, .registered_input = kEveryRank, .registered_output = kEveryRank}, endpoint));
      EXPECT_EQ(endpoint.comm.info().cuda_device, 0);
    });
  }
}

struct PathCase {
  const char* peer_mode;
  Placement placement;
  const char* transport;
  const char* reason;  // of the fallback
};

void check_path(const PathCase& path) {
  run({2, path.placement, {{"GPUSIM_PEER", path.peer_mode}, {"SENNIT_LOG", "info"}}}, [&](Rank& rank) {
    const auto use = [&] {
      rank.barrier();
      Member member(rank);
      EXPECT_TRUE(works_on_gpu(member.endpoint));
      EXPECT_TRUE(runs_correctly({.count = 30'000, .registered_input = kEveryRank, .registered_output = kEveryRank},
                                 member.endpoint));
      EXPECT_STREQ(member.comm.info().transport, path.transport);
      rank.barrier();
    };
    // Threads share one log. With one-way access, only one of the ranks has a reason to give.
    const bool shares_log = path.placement == Placement::kThreadPerGpu && rank.index > 0;
    const std::string log = shares_log ? (use(), "") : capture_log(use);
    const bool explains = mentions(log, "falling back to pinned host memory") && mentions(log, path.reason);
    const std::vector<uint64_t> explained = rank.all_gather(explains);
    EXPECT_EQ(explained[0] + explained[1] > 0, *path.reason != '\0') << log;
  });
}

TEST(Paths, WithoutPeerAccessGoThroughTheHostAndSayWhy) {
  REQUIRE_SIMULATOR("withhold peer access");
  for (const char* mode : {"none", "one-way"}) {
    check_path({mode, Placement::kProcessPerGpu, "cuda_host", "IPC"});
    check_path({mode, Placement::kThreadPerGpu, "cuda_host", "peer access"});
  }
  check_path({"none", Placement::kProcessesOnOneGpu, "cuda_ipc", ""});
}

TEST(Paths, ThatLoseWritesFailTheirTestAndGoThroughTheHost) {
  REQUIRE_SIMULATOR("lose writes");
  check_path({"lossy", Placement::kProcessPerGpu, "cuda_host", "test"});
  check_path({"lossy", Placement::kThreadPerGpu, "cuda_host", "test"});
}

TEST(Paths, WithoutIpcGoThroughTheHostOnlyBetweenProcesses) {
  REQUIRE_SIMULATOR("withhold IPC");
  check_path({"no-ipc", Placement::kProcessPerGpu, "cuda_host", "IPC"});
  check_path({"no-ipc", Placement::kProcessesOnOneGpu, "cuda_host", "IPC"});
  check_path({"no-ipc", Placement::kThreadPerGpu, "cuda_p2p", ""});
}

TEST(Paths, GoThroughTheHostWhenAsked) { check_path({"full", Placement::kPinnedHost, "cuda_host", "SENNIT_CUDA_P2P"}); }

TEST(Paths, MayDifferWithinACommunicator) {
  run({3}, [](Rank& rank) {
    if (rank.index == 2) setenv("SENNIT_CUDA_P2P", "0", 1);
    Member member(rank);
    for (const Call& call : every_collective(3, 20'000, 3)) ASSERT_TRUE(runs_correctly(call, member.endpoint));
    ASSERT_TRUE(runs_correctly({}, member.endpoint));
    EXPECT_STREQ(member.comm.info().transport, "cuda_host");
    ASSERT_TRUE(runs_correctly({.collective = kRelay, .root = 0}, member.endpoint));
    if (rank.index < 2 && member.gpu.shares_windows()) {
      EXPECT_STREQ(member.comm.info().transport, "cuda_ipc");
    }
  });
}

TEST(CudaSettings, ThatSerialiseLaunchesAreHarmlessWithAProcessForEachGpu) {
  for (const char* name : {"CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_LAUNCH_BLOCKING"}) {
    run({3, Placement::kProcessPerGpu, {{name, "1"}}}, [](Rank& rank) {
      Member member(rank, sennit_default_config(), 0);
      std::deque<CheckedCall> calls;
      for (const Call& call : every_collective(3, 8000, 4)) calls.emplace_back(call, member.endpoint);
      int turn = rank.index;
      for (const CheckedCall& call : calls) ASSERT_OK(call.issue(member.gpu.stream(++turn % Device::kStreams)));
      ASSERT_OK(member.gpu.synchronize());
      for (const CheckedCall& call : calls) EXPECT_TRUE(call.verify());
    });
  }
}

}  // namespace
}  // namespace sennit::test
