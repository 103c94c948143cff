// A refused call names the cause, writes nothing, and leaves its communicator usable.
#include <cstdlib>

#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"

namespace sennit::test {
namespace {

void expect_only_the_host_to_work(const Variables& variables) {
  run({2, Placement::kProcessPerGpu, variables}, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(4, 1);
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_ERROR(sum(data, comm, sennit_cuda_stream(nullptr)), UNSUPPORTED, "GPU", "driver", "SENNIT_BLOCKING");
      EXPECT_ERROR(sennit_comm_attach_cuda(comm, 0), UNSUPPORTED, "GPU");
      EXPECT_TRUE(works(comm));
    }
    const Window window(comm, 4096);
    EXPECT_TRUE(all_are(data, 1));
    EXPECT_EQ(comm.info().cuda_device, -1);
  });
}

TEST(NoGpu, IsUnsupportedAndTheHostWorks) {
  expect_only_the_host_to_work({{"CUDA_VISIBLE_DEVICES", "-1"}, {"SENNIT_CHECK_POINTERS", "1"}});
}

TEST(NoDriver, IsUnsupportedAndTheHostWorks) {
  REQUIRE_SIMULATOR("hide its driver");
  expect_only_the_host_to_work({{"GPUSIM_DRIVER", "none"}});
}

TEST(OutOfGpuMemory, IsAClearErrorAndMayBeTriedAgain) {
  REQUIRE_SIMULATOR("run out of memory without harm to others");
  run({2, Placement::kProcessPerGpu, {{"GPUSIM_MEMORY_MIB", "8"}, {"SENNIT_CUDA_MEMORY", "4"}}}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    void* hog = nullptr;
    if (rank.index == 1) {
      CUDA(cudaMalloc(&hog, size_t{7} << 20));
      EXPECT_ERROR(sennit_barrier(member.comm, member.gpu.stream(0)), DEVICE, "memory", "SENNIT_CUDA_MEMORY");
    }
    EXPECT_NE(sennit_comm_attach_cuda(member.comm, member.gpu.ordinal), SENNIT_SUCCESS);
    EXPECT_TRUE(mentions(sennit_last_error(), "memory")) << sennit_last_error();
    EXPECT_TRUE(works(member.comm));
    CUDA(cudaFree(hog));
    EXPECT_TRUE(works_on_gpu(member.endpoint));
  });
}

// Only rank 1 makes the bad calls, so that one which took a turn would put the ranks out of step. It makes them before
// its communicator has met CUDA, and afterwards.
void refuse_on_gpu(const Variables& variables, const std::function<void(Member&, const GpuInts&)>& bad_calls) {
  run({2, Placement::kProcessPerGpu, variables}, [&](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const GpuInts data(member.gpu, 64, 1);
    for (int round = 0; round < 2; ++round) {
      if (rank.index == 1) bad_calls(member, data);
      EXPECT_TRUE(works_on_gpu(member.endpoint));
      EXPECT_TRUE(works(member.comm));
    }
    EXPECT_TRUE(data.holds(1));
  });
}

const Variables kCheckPointers = {{"SENNIT_CHECK_POINTERS", "1"}};

sennit_status sum_between(const void* input, void* output, size_t count, Member& member) {
  return sennit_all_reduce(input, output, count, SENNIT_INT32, SENNIT_SUM, member.comm, member.gpu.stream(0));
}

TEST(CheckedPointers, HostMemoryIsRefusedInACudaCall) {
  refuse_on_gpu(kCheckPointers, [](Member& member, const GpuInts& data) {
    Ints host = ints(64, 1);
    EXPECT_ERROR(sum_between(host.data(), data.data(), 64, member), INVALID_ARGUMENT, "input", "host memory");
    EXPECT_ERROR(sum_between(data.data(), host.data(), 64, member), INVALID_ARGUMENT, "output", "host memory");
    sennit_op op = SENNIT_SUM;
    ASSERT_OK(sennit_op_create_premul_sum(&op, host.data(), SENNIT_INT32, SENNIT_SCALAR_DEVICE, member.comm));
    EXPECT_ERROR(sennit_all_reduce(data.data(), data.data(), 64, SENNIT_INT32, op, member.comm, member.gpu.stream(0)),
                 INVALID_ARGUMENT, "scalar", "host memory");
  });
}

TEST(CheckedPointers, AnotherGpusMemoryIsRefused) {
  REQUIRE_GPUS(2);
  refuse_on_gpu(kCheckPointers, [](Member& member, const GpuInts& data) {
    Gpu other(0);
    const GpuInts foreign(other, 64, 1);
    EXPECT_ERROR(sum_between(foreign.data(), data.data(), 64, member), INVALID_ARGUMENT, "input", "device 0",
                 "device 1");
  });
}

TEST(CheckedPointers, AnAllocationThatIsTooShortIsRefused) {
  refuse_on_gpu(kCheckPointers, [](Member& member, const GpuInts& data) {
    EXPECT_ERROR(sum_between(data.data(), data.data(), size_t{1} << 34, member), INVALID_ARGUMENT, "allocation ends");
    if (!is_simulated()) return;  // a GPU's small allocations lie side by side
    int32_t* exact = nullptr;
    CUDA(cudaMalloc(reinterpret_cast<void**>(&exact), 63 * sizeof *exact));
    EXPECT_ERROR(sum_between(data.data(), exact, 64, member), INVALID_ARGUMENT, "output", "256", "252");
    CUDA(cudaFree(exact));
  });
}

TEST(CheckedPointers, GpuMemoryIsRefusedInAHostCall) {
  refuse_on_gpu(kCheckPointers, [](Member& member, const GpuInts& data) {
    const HostStream host_stream;
    for (const sennit_stream stream : {SENNIT_BLOCKING, static_cast<sennit_stream>(host_stream)}) {
      EXPECT_ERROR(sum(data, member.comm, stream), INVALID_ARGUMENT, "GPU memory", "sennit_cuda_stream");
    }
  });
}

TEST(CheckedPointers, EveryCorrectCallIsAccepted) {
  run({3, Placement::kProcessPerGpu, kCheckPointers}, [](Rank& rank) {
    Member member(rank);
    for (const Call& call : every_collective(3, 1000, 5)) ASSERT_TRUE(runs_correctly(call, member.endpoint));
  });
}

TEST(Refused, IsAStreamOfAnotherGpu) {
  REQUIRE_GPUS(2);
  if (CUDART_VERSION < 13000) GTEST_SKIP() << "CUDA 12 does not tell a stream's device";
  run({}, [](Rank& rank) {
    Member member(rank);
    if (rank.index == 1) {
      Gpu other(0);
      EXPECT_ERROR(sennit_barrier(member.comm, other.stream(0)), INVALID_ARGUMENT, "stream", "device 0", "device 1");
    }
    EXPECT_TRUE(works_on_gpu(member.endpoint));
  });
}

TEST(Refused, IsADeviceScalarInAHostCall) {
  refuse_on_gpu({}, [](Member& member, const GpuInts& scalar) {
    sennit_op op = SENNIT_SUM;
    ASSERT_OK(sennit_op_create_premul_sum(&op, scalar.data(), SENNIT_INT32, SENNIT_SCALAR_DEVICE, member.comm));
    int32_t value = 1;
    EXPECT_ERROR(sennit_all_reduce(&value, &value, 1, SENNIT_INT32, op, member.comm, SENNIT_BLOCKING), INVALID_ARGUMENT,
                 "scalar", "device memory");
  });
}

TEST(Refused, IsABadArgumentOnACudaStream) {
  refuse_on_gpu({}, [](Member& member, const GpuInts& data) {
    EXPECT_ERROR(sum_between(nullptr, data.data(), 4, member), INVALID_ARGUMENT, "input", "NULL");
    EXPECT_ERROR(sum_between(data.data(), data.data() + 1, 4, member), INVALID_ARGUMENT, "overlap");
    EXPECT_ERROR(sennit_send(data.data(), 4, SENNIT_INT32, 2, member.comm, member.gpu.stream(0)), INVALID_ARGUMENT,
                 "peer");
    EXPECT_NE(sennit_send(data.data(), 4, SENNIT_INT32, 1, member.comm, member.gpu.stream(0)), SENNIT_SUCCESS);
  });
}

TEST(Refused, IsAGroupsCallOfTheOtherKindOnOneCommunicator) {
  run({}, [](Rank& rank) {
    Member member(rank);
    const GpuInts on_gpu(member.gpu, 8, 1);
    Ints on_host = ints(8, 5);
    ASSERT_OK(sennit_group_start());
    EXPECT_OK(sum(on_gpu, member.comm, member.gpu.stream(0)));
    EXPECT_ERROR(sum(on_host, member.comm), INVALID_USAGE, "CUDA and host");
    ASSERT_OK(sennit_group_end());
    ASSERT_OK(sennit_group_start());
    EXPECT_OK(sum(on_host, member.comm));
    EXPECT_ERROR(sum(on_gpu, member.comm, member.gpu.stream(0)), INVALID_USAGE, "CUDA and host");
    ASSERT_OK(member.outcome(sennit_group_end()));
    EXPECT_TRUE(on_gpu.holds(2));
    EXPECT_TRUE(all_are(on_host, 10));
  });
}

TEST(Refused, IsABadCudaSetting) {
  const std::pair<const char*, const char*> settings[] = {
      {"SENNIT_CUDA_BLOCKS", "-1"}, {"SENNIT_CUDA_BLOCKS", "many"}, {"SENNIT_CUDA_MEMORY", "0"},
      {"SENNIT_CUDA_MEMORY", "4G"}, {"SENNIT_CUDA_P2P", "2"},       {"SENNIT_CHECK_POINTERS", "yes"}};
  for (const auto& setting : settings) {
    run_one_thread({setting}, [&] {
      Comm comm;
      EXPECT_ERROR(sennit_comm_init_all(comm.out(), 1, nullptr), INVALID_ARGUMENT, setting.first, setting.second);
    });
  }
}

}  // namespace
}  // namespace sennit::test
