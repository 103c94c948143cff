// The bugs that the simulator exists to catch. Each test runs a program with the bug, and the same program without it.
#include <csignal>

#include "gpusim/tests/kernels.h"
#include "gpusim/tests/process.h"

namespace gpusim::test {
namespace {

using testing::HasSubstr;

// A race shows as a wrong result or as a fault, and need not show under every seed.
void expect_race_only_with_bug(const std::function<bool(bool has_bug)>& gives_right_result) {
  constexpr int kSeeds = 3;
  constexpr int kCaught = 42;
  bool was_caught = false;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Environment environment = {{"GPUSIM_SEED", std::to_string(seed)}};
    EXPECT_EQ(simulate(environment, [&] { EXPECT_TRUE(gives_right_result(false)); }), "");
    if (was_caught) continue;
    const Ending ending = Process(environment, [&] {
                            if (!gives_right_result(true)) _exit(kCaught);
                          }).wait();
    was_caught = WIFEXITED(ending.status) && WEXITSTATUS(ending.status) == kCaught;
  }
  EXPECT_TRUE(was_caught);
}

bool messages_arrive(int sender, Ordering release, int receiver, Ordering acquire) {
  EXPECT_OK(cudaSetDevice(receiver));
  auto* mailbox = reinterpret_cast<Mailbox*>(device_words(sizeof(Mailbox) / sizeof(int)));
  load_kernels();
  receive_messages(mailbox, acquire, new_stream());
  EXPECT_OK(cudaSetDevice(sender));
  if (sender != receiver) {
    EXPECT_OK(cudaDeviceEnablePeerAccess(receiver, 0));
  }
  send_messages(mailbox, release, new_stream());
  EXPECT_OK(cudaSetDevice(receiver));
  const cudaError_t status = cudaDeviceSynchronize();
  EXPECT_THAT(status, testing::AnyOf(cudaSuccess, cudaErrorLaunchFailure));
  return status == cudaSuccess && read_word(&mailbox->wrong_words) == 0;
}

// Returns the report of the fault.
std::string expect_fault_only_with_bug(cudaError_t error, const std::function<void(bool has_bug)>& launch) {
  const auto run = [&](bool has_bug) {
    return simulate({{"GPUSIM_DEADLOCK_SECONDS", has_bug ? "0.2" : "10"}}, [&] {
      launch(has_bug);
      EXPECT_EQ(cudaDeviceSynchronize(), has_bug ? error : cudaSuccess);
    });
  };
  EXPECT_EQ(run(false), "");
  return run(true);
}

TEST(SimulatorCatches, AFlagStoredWithoutRelease) {
  expect_race_only_with_bug([](bool has_bug) {
    return messages_arrive(0, has_bug ? Ordering::kNone : Ordering::kSystem, 1, Ordering::kSystem);
  });
}

TEST(SimulatorCatches, AFlagLoadedWithoutAcquire) {
  expect_race_only_with_bug([](bool has_bug) {
    return messages_arrive(0, Ordering::kSystem, 1, has_bug ? Ordering::kNone : Ordering::kSystem);
  });
}

// The same kernels are right on one GPU.
TEST(SimulatorCatches, AReleaseOfDeviceScopeBetweenTwoGpus) {
  expect_race_only_with_bug(
      [](bool has_bug) { return messages_arrive(0, Ordering::kDevice, has_bug ? 1 : 0, Ordering::kSystem); });
}

TEST(SimulatorCatches, AnAcquireOfDeviceScopeBetweenTwoGpus) {
  expect_race_only_with_bug(
      [](bool has_bug) { return messages_arrive(0, Ordering::kSystem, has_bug ? 1 : 0, Ordering::kDevice); });
}

TEST(SimulatorCatches, AMissingSyncthreads) {
  expect_race_only_with_bug([](bool has_bug) {
    int* words = device_words(kReversed);
    reverse_in_block(words, !has_bug);
    std::vector<int> result(kReversed);
    const cudaError_t status = cudaMemcpy(result.data(), words, kReversed * sizeof(int), cudaMemcpyDeviceToHost);
    EXPECT_THAT(status, testing::AnyOf(cudaSuccess, cudaErrorLaunchFailure));
    for (int i = 0; i < kReversed; ++i) {
      if (result[i] != kReversed - 1 - i) return false;
    }
    return true;
  });
}

TEST(SimulatorCatches, AMisaligned128BitLoad) {
  const std::string report = expect_fault_only_with_bug(cudaErrorMisalignedAddress, [](bool has_bug) {
    copy_vector(device_words(4), device_words(8) + (has_bug ? 2 : 4));
  });
  EXPECT_THAT(report, HasSubstr("copy_wide"));
}

TEST(SimulatorCatches, AnOverrun) {
  const std::string report = expect_fault_only_with_bug(cudaErrorIllegalAddress, [](bool has_bug) {
    copy_words(device_words(100), device_words(101), has_bug ? 101 : 100);
  });
  EXPECT_THAT(report, HasSubstr("400 bytes"));
}

TEST(SimulatorCatches, PeerAccessThatWasNotEnabled) {
  const std::string report = expect_fault_only_with_bug(cudaErrorIllegalAddress, [](bool has_bug) {
    int* word = device_words();
    EXPECT_OK(cudaDeviceEnablePeerAccess(1, 0));  // the other way does not help
    EXPECT_OK(cudaSetDevice(1));
    if (!has_bug) {
      EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
    }
    append_digit(word, 1);
  });
  EXPECT_THAT(report, HasSubstr("peer access to that device is not enabled"));
}

TEST(SimulatorCatches, ADeviceReadOfUnregisteredHostMemory) {
  const std::string report = expect_fault_only_with_bug(cudaErrorIllegalAddress, [](bool has_bug) {
    static int host_words[8];
    if (!has_bug) {
      EXPECT_OK(cudaHostRegister(host_words, sizeof host_words, cudaHostRegisterMapped));
    }
    copy_words(device_words(8), host_words, 8);
  });
  EXPECT_THAT(report, HasSubstr("registered host memory"));
}

TEST(SimulatorCatches, AHostWriteThroughADevicePointer) {
  const Ending ending = Process({}, [] {
                          std::signal(SIGSEGV, SIG_DFL);  // and not a sanitizer's handler
                          *static_cast<volatile int*>(device_words()) = 7;
                        }).wait();
  EXPECT_TRUE(WIFSIGNALED(ending.status) && WTERMSIG(ending.status) == SIGSEGV) << ending.status;
  simulate([] {
    int* word = device_words();
    const int value = 7;
    EXPECT_OK(cudaMemcpy(word, &value, sizeof value, cudaMemcpyHostToDevice));
    EXPECT_EQ(read_word(word), 7);
  });
}

TEST(SimulatorCatches, ALaunchOnTheWrongDevice) {
  simulate([] {
    int* word = device_words();
    cudaStream_t stream = new_stream();
    EXPECT_OK(cudaSetDevice(1));
    append_digit(word, 1, stream);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidResourceHandle);

    EXPECT_OK(cudaSetDevice(0));
    append_digit(word, 2, stream);
    EXPECT_OK(cudaGetLastError());
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_EQ(read_word(word), 2);
  });
}

TEST(SimulatorCatches, ASynchronisingCallDuringCapture) {
  simulate([] {
    int* word = device_words();
    cudaStream_t stream = new_stream();
    for (const bool has_bug : {true, false}) {
      EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
      append_digit(word, 1, stream);
      if (has_bug) {
        EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
      }
      cudaGraph_t graph = nullptr;
      EXPECT_EQ(cudaStreamEndCapture(stream, &graph), has_bug ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
      EXPECT_EQ(graph == nullptr, has_bug);
    }
  });
}

TEST(SimulatorCatches, MoreBlocksThanFitThatWaitForEachOther) {
  const std::string report = expect_fault_only_with_bug(cudaErrorLaunchTimeout, [](bool has_bug) {
    int multiprocessors = 0;
    int blocks_in_each = 0;
    EXPECT_OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_in_each, meet_across_grid_kernel(), 512, 0));
    meet_across_grid(device_words(), multiprocessors * blocks_in_each + (has_bug ? 1 : 0));
  });
  EXPECT_THAT(report, HasSubstr("meet"));
}

}  // namespace
}  // namespace gpusim::test
