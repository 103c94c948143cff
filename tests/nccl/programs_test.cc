// The ways in which nccl-tests' programs drive the library.
#include <thread>

#include "nccl/rig.h"

namespace sennit::nccl {
namespace {

constexpr int kGpus = 2;
constexpr size_t kCount = 1000;

struct Gpu {
  Communicator* comm = nullptr;
  cudaStream_t stream = nullptr;
  std::optional<Buffer> in, out;
  Window* windows[2] = {};
};

// One thread makes all ranks in a group. In a second group it allocates their buffers and registers two each.
std::vector<Gpu> set_up_gpus(Rank& rank) {
  std::vector<Gpu> gpus(kGpus);
  const UniqueId id = shared_id(rank);
  ncclGroupStart();
  for (int i = 0; i < kGpus; ++i) {
    cudaSetDevice(i);
    cudaStreamCreateWithFlags(&gpus[i].stream, cudaStreamNonBlocking);
    ncclCommInitRank(&gpus[i].comm, kGpus, id, i);
  }
  EXPECT_EQ(ncclGroupEnd(), kSuccess) << ncclGetLastError(nullptr);
  ncclGroupStart();
  for (int i = 0; i < kGpus; ++i) {
    auto& [comm, stream, in, out, windows] = gpus[i];
    cudaSetDevice(i);
    in.emplace(Ints(kCount, i + 1));
    out.emplace(Ints(kCount, 0));
    ncclCommWindowRegister(comm, *in, in->bytes(), &windows[0], 1);
    ncclCommWindowRegister(comm, *out, out->bytes(), &windows[1], 1);
  }
  EXPECT_EQ(ncclGroupEnd(), kSuccess) << ncclGetLastError(nullptr);
  return gpus;
}

// One rank after the other, and outside any group.
void tear_down_gpus(const std::vector<Gpu>& gpus) {
  for (const Gpu& gpu : gpus) {
    for (Window* window : gpu.windows) ASSERT_NCCL(ncclCommWindowDeregister(gpu.comm, window));
    ASSERT_NCCL(ncclCommDestroy(gpu.comm));
  }
  for (const Gpu& gpu : gpus) ASSERT_NCCL(ncclMemFree(*gpu.in));
}

// Makes out = 3 * 1 + 5 * 2, with an operation that lives for the one call.
void issue_weighted_sum(const Gpu& gpu) {
  int factor = place_in(gpu.comm).first == 0 ? 3 : 5;
  Op op{};
  ASSERT_NCCL(ncclRedOpCreatePreMulSum(&op, &factor, kInt, kScalarOnHost, gpu.comm));
  ASSERT_NCCL(ncclAllReduce(*gpu.in, *gpu.out, kCount, kInt, op, gpu.comm, gpu.stream));
  ASSERT_NCCL(ncclRedOpDestroy(op, gpu.comm));
}

void replay_twice_and_forget(const std::vector<Gpu>& gpus) {
  std::vector<cudaGraphExec_t> replays(gpus.size());
  for (size_t i = 0; i < gpus.size(); ++i) {
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(gpus[i].stream, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&replays[i], graph, 0), cudaSuccess);
    cudaGraphDestroy(graph);
  }
  for (size_t i = 0; i < 2 * gpus.size(); ++i) {
    ASSERT_EQ(cudaGraphLaunch(replays[i % gpus.size()], gpus[i % gpus.size()].stream), cudaSuccess);
  }
  for (size_t i = 0; i < gpus.size(); ++i) {
    test::wait_until([&] { return settled(gpus[i].comm) != kSuccess || cudaStreamQuery(gpus[i].stream) == 0; });
    cudaGraphExecDestroy(replays[i]);
  }
}

void expect_outputs(const std::vector<Gpu>& gpus, const Ints& values) {
  for (int i = 0; i < kGpus; ++i) {
    cudaSetDevice(i);
    EXPECT_EQ(gpus[i].out->read(), Ints(kCount, values[i]));
  }
}

TEST(NcclPrograms, OneThreadCapturesAGraphForEachGpuAtOnce) {
  run(1, [](Rank& rank) {
    const std::vector<Gpu> gpus = set_up_gpus(rank);
    for (const Gpu& gpu : gpus) cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeGlobal);
    ncclGroupStart();
    for (int call = 0; call < 30; ++call) issue_weighted_sum(gpus[call % kGpus]);
    ASSERT_NCCL(ncclGroupEnd());
    replay_twice_and_forget(gpus);
    expect_outputs(gpus, {13, 13});
    tear_down_gpus(gpus);
  });
}

TEST(NcclPrograms, EachRankOfOneThreadsMakingCapturesOnAThreadOfItsOwn) {
  run(1, [](Rank& rank) {
    const std::vector<Gpu> gpus = set_up_gpus(rank);
    std::vector<std::thread> threads;
    threads.reserve(gpus.size());
    for (const Gpu& gpu : gpus) {
      threads.emplace_back([&gpu] {
        cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeThreadLocal);
        issue_weighted_sum(gpu);
        replay_twice_and_forget({gpu});
      });
    }
    for (std::thread& thread : threads) thread.join();
    expect_outputs(gpus, {13, 13});
    tear_down_gpus(gpus);
  });
}

// Its result is undefined, but sendrecv_perf and alltoallv_perf time it.
TEST(NcclPrograms, AReceiveIntoTheBufferThatIsBeingSentIsAccepted) {
  const auto body = [](Rank& rank) {
    const std::vector<Gpu> gpus = set_up_gpus(rank);
    for (const bool is_in_place : {true, false}) {
      ncclGroupStart();
      for (int i = 0; i < kGpus; ++i) {
        const Gpu& gpu = gpus[i];
        ncclSend(is_in_place ? *gpu.out : *gpu.in, kCount, kInt, 1 - i, gpu.comm, gpu.stream);
        ncclRecv(*gpu.out, kCount, kInt, 1 - i, gpu.comm, gpu.stream);
      }
      ASSERT_NCCL(ncclGroupEnd());
    }
    expect_outputs(gpus, {2, 1});
    tear_down_gpus(gpus);
  };
  run(1, body, {{"GPUSIM_MEMORY", "strong"}});  // the weak model may report the race
}

}  // namespace
}  // namespace sennit::nccl
