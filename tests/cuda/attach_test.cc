// How a rank comes to its GPU, and what it leaves behind.
#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

TEST(FirstCall, MayBeASendBetweenTwoOfFourRanks) {
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadPerGpu, Placement::kPinnedHost}) {
    run({4, placement}, [](Rank& rank) {
      Member member(rank, sennit_default_config(), 0);
      const bool takes_part = rank.index == 1 || rank.index == 2;
      if (takes_part) {
        EXPECT_TRUE(runs_correctly({.collective = kRelay, .count = 30'000, .root = 1}, member.endpoint));
      }
      rank.barrier();
      EXPECT_EQ(member.comm.info().cuda_device, takes_part ? member.gpu.ordinal : -1);
      EXPECT_EQ(member.comm.info().device_memory_bytes > 0, takes_part);
      EXPECT_TRUE(works_on_gpu(member.endpoint));
    });
  }
}

TEST(FirstCall, TakesTheDeviceOfItsStreamOrElseTheCurrentOne) {
  REQUIRE_GPUS(2);
  if (CUDART_VERSION < 13000) GTEST_SKIP() << "CUDA 12 does not tell a stream's device";
  run({}, [](Rank& rank) {
    Gpu gpu;
    const Comm by_stream = rank.join(), by_default = rank.join();
    CUDA(cudaSetDevice(1 - gpu.ordinal));
    ASSERT_OK(sennit_barrier(by_stream, gpu.stream(0)));
    ASSERT_OK(sennit_barrier(by_default, sennit_cuda_stream(nullptr)));
    EXPECT_EQ(by_stream.info().cuda_device, gpu.ordinal);
    EXPECT_EQ(by_default.info().cuda_device, 1 - gpu.ordinal);
  });
}

TEST(Attach, ConnectsSoThatTheFirstCallWaitsForNobody) {
  run({3}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const CheckedCall call({}, member.endpoint);
    ASSERT_OK(sennit_comm_attach_cuda(member.comm, member.gpu.ordinal));
    EXPECT_EQ(member.comm.info().cuda_device, member.gpu.ordinal);
    rank.await(rank.index);
    ASSERT_OK(call.issue(member.gpu.stream(0)));
    rank.post();
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_TRUE(call.verify());
  });
}

TEST(Attach, MayBeRepeatedButNotToAnotherDevice) {
  run({}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    ASSERT_OK(sennit_comm_attach_cuda(member.comm, member.gpu.ordinal));
    const size_t bytes = member.comm.info().device_memory_bytes;
    ASSERT_OK(sennit_comm_attach_cuda(member.comm, member.gpu.ordinal));
    EXPECT_EQ(member.comm.info().device_memory_bytes, bytes);
    EXPECT_ERROR(sennit_comm_attach_cuda(member.comm, 1 - member.gpu.ordinal), INVALID_ARGUMENT, "stays");
    EXPECT_TRUE(works_on_gpu(member.endpoint));
  });
}

TEST(Attach, ToABadDeviceFailsOnAllRanksAndMayBeTriedAgain) {
  run({}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    for (const int bad : {-1, 1000}) {
      const sennit_status status = sennit_comm_attach_cuda(member.comm, rank.index == 1 ? bad : member.gpu.ordinal);
      if (rank.index == 1) {
        EXPECT_ERROR(status, INVALID_ARGUMENT, "device " + std::to_string(bad));
      } else {
        EXPECT_NE(status, SENNIT_SUCCESS);
        EXPECT_TRUE(mentions(sennit_last_error(), rank_name(1))) << sennit_last_error();
      }
    }
    EXPECT_ERROR(sennit_comm_attach_cuda(nullptr, 0), INVALID_ARGUMENT, "NULL");
    ASSERT_OK(sennit_comm_attach_cuda(member.comm, member.gpu.ordinal));
    EXPECT_TRUE(works_on_gpu(member.endpoint));
  });
}

TEST(Attach, InAGroupServesAllTheRanksOfAThread) {
  const std::vector<int> devices = {std::min(1, gpu_count() - 1), 0, 0};
  run_one_thread({}, [&] {
    Team team(devices, 0);
    ASSERT_OK(sennit_group_start());
    for (const Endpoint& rank : team.ranks) ASSERT_OK(sennit_comm_attach_cuda(rank.comm, devices[rank.rank]));
    ASSERT_OK(sennit_group_end());
    for (const Endpoint& rank : team.ranks) EXPECT_EQ(rank.comm.info().cuda_device, devices[rank.rank]);
    EXPECT_TRUE(team.runs_correctly({kAllGather, 1000}));
  });
}

TEST(SplitChildren, RunOnGpusBesideTheirParentAndAfterIt) {
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadsOnOneGpu}) {
    run({4, placement}, [](Rank& rank) {
      Gpu gpu;
      auto parent = std::make_unique<Endpoint>(rank.join(), gpu);
      const CheckedCall pending({kAllReduce, 5000}, *parent);
      ASSERT_OK(pending.issue(gpu.stream(1)));
      Comm half;
      ASSERT_OK(sennit_comm_split(parent->comm, rank.index % 2, -rank.index, half.out(), nullptr));
      Endpoint child(std::move(half), gpu, 0);
      EXPECT_TRUE(works_on_gpu(child));
      EXPECT_TRUE(pending.verify());
      parent.reset();
      EXPECT_TRUE(works_on_gpu(child));
    });
  }
}

TEST(Destroy, FinishesTheQueuedKernels) {
  run({}, [](Rank& rank) {
    Gpu gpu;
    const GpuInts data(gpu, 30'000, rank.index + 1);
    Comm comm = rank.join();
    ASSERT_OK(sennit_comm_attach_cuda(comm, gpu.ordinal));
    if (rank.index == 1) linger();
    ASSERT_OK(sum(data, comm, gpu.stream(1)));
    ASSERT_OK(sennit_comm_destroy(comm.release()));
    EXPECT_TRUE(data.holds(3));
  });
}

std::vector<uint64_t> holdings() {
  const gpusim_counters now = counters();
  return {now.live_device_bytes, now.live_pinned_bytes, now.open_ipc_mappings,
          now.live_events,       now.live_streams,      count_resources().descriptors};
}

TEST(Leaks, NoneAfterManyCommunicatorsOfOneThread) {
  REQUIRE_SIMULATOR("count what a process holds");
  run_one_thread({}, [] {
    const auto use_one = [] { EXPECT_TRUE(Team({0, 1, 0}).runs_correctly({kAllToAllV, 100})); };
    use_one();  // fills the test's own pool
    const std::vector<uint64_t> before = holdings();
    for (int round = 0; round < 10; ++round) use_one();
    EXPECT_EQ(holdings(), before);
    EXPECT_EQ(counters().live_events + counters().live_streams + counters().live_pinned_bytes, 0);
  });
}

TEST(Leaks, NoneAfterManyCommunicatorsOfProcesses) {
  REQUIRE_SIMULATOR("count what a process holds");
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kPinnedHost}) {
    run({2, placement}, [](Rank& rank) {
      const auto holdings_after = [&](int communicators) {
        for (int round = 0; round < communicators; ++round) {
          Member member(rank);
          EXPECT_TRUE(runs_correctly({}, member.endpoint));
        }
        // Memory that a slower peer still had mapped goes at the next attach or destroy.
        rank.barrier();
        EXPECT_TRUE(Team({assigned_gpu()}).runs_correctly({}));
        return holdings();
      };
      const std::vector<uint64_t> before = holdings_after(1);
      EXPECT_EQ(holdings_after(10), before);
      EXPECT_EQ(counters().open_ipc_mappings + counters().live_pinned_bytes, 0);
    });
  }
}

TEST(Exit, WithoutDestroyIsCleanAlsoWhileAKernelWaits) {
  run({}, [](Rank& rank) {
    Gpu gpu;
    const GpuInts data(gpu, 100, 1);
    sennit_comm comm = rank.join().release();
    ASSERT_OK(sum(data, comm, gpu.stream(0)));
    EXPECT_TRUE(data.holds(2));
    rank.barrier();
    if (rank.index == 0) {
      ASSERT_OK(sum(data, comm, gpu.stream(0)));
      EXPECT_TRUE(is_busy(gpu.native(0)));
    } else {
      wait_until([&] { return sennit_comm_status(comm) == SENNIT_ERROR_REMOTE; });
    }
  });
}

// Runs `check` after each kind of call.
void live_a_life(Rank& rank, Gpu& gpu, const GpuInts& data, const std::function<void(const char*)>& check) {
  Comm comm = rank.join();
  EXPECT_OK(sum(data, comm, gpu.stream(0)));
  check("the first call");
  EXPECT_OK(sennit_comm_status(comm));
  check("status");
  sennit_window window = nullptr;
  EXPECT_OK(sennit_window_register(comm, data.data(), data.bytes(), &window));
  check("register");
  EXPECT_OK(sum(data, comm, gpu.stream(0)));
  check("a warm call");
  EXPECT_EQ(comm.info().cuda_device, gpu.ordinal);
  check("get_info");
  EXPECT_OK(sennit_window_deregister(comm, window));
  EXPECT_OK(sennit_comm_destroy(comm.release()));
  check("destroy");
}

TEST(TheCallers, CurrentDeviceIsLeftAlone) {
  REQUIRE_GPUS(2);
  run({}, [](Rank& rank) {
    Gpu gpu;
    const GpuInts data(gpu, 100, 1);
    CUDA(cudaSetDevice(1 - gpu.ordinal));
    live_a_life(rank, gpu, data, [&](const char* call) {
      int current = -1;
      CUDA(cudaGetDevice(&current));
      EXPECT_EQ(current, 1 - gpu.ordinal) << "after " << call;
    });
    EXPECT_TRUE(data.holds(4));
  });
}

TEST(TheCallers, LastErrorIsNotSetByWhatCudaRefusesSennit) {
  for (const char* mode : {"full", "none", "no-ipc"}) {
    for (const Placement placement : {Placement::kProcessPerGpu, Placement::kThreadPerGpu}) {
      run({2, placement, {{"GPUSIM_PEER", mode}}}, [](Rank& rank) {
        Gpu gpu;
        const GpuInts data(gpu, 100, 1);
        // The second time, peer access is enabled already.
        for (int life = 0; life < 2; ++life) {
          live_a_life(rank, gpu, data, [](const char* call) { EXPECT_EQ(cudaGetLastError(), cudaSuccess) << call; });
        }
      });
    }
  }
}

TEST(TheCallers, PendingErrorIsNeitherClearedNorTakenForSennits) {
  run({2, Placement::kProcessesOnOneGpu}, [](Rank& rank) {
    Gpu gpu;
    const GpuInts data(gpu, 100, 1);
    ASSERT_EQ(cudaSetDevice(1000), cudaErrorInvalidDevice);
    live_a_life(rank, gpu, data,
                [](const char* call) { EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice) << call; });
    EXPECT_TRUE(data.holds(4));
  });
}

}  // namespace
}  // namespace sennit::test
