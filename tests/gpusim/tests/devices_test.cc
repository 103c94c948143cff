// Devices, settings, errors and launches.
#include <thread>

#include "gpusim/tests/kernels.h"
#include "gpusim/tests/process.h"

namespace gpusim::test {
namespace {

TEST(SimulatedDevices, FollowTheSettings) {
  for (const int architecture : {80, 90}) {
    simulate({{"GPUSIM_DEVICES", "3"}, {"GPUSIM_SMS", "5"}, {"GPUSIM_ARCH", std::to_string(architecture)}}, [&] {
      int count = 0;
      EXPECT_OK(cudaGetDeviceCount(&count));
      EXPECT_EQ(count, 3);
      EXPECT_EQ(cudaSetDevice(3), cudaErrorInvalidDevice);
      cudaDeviceProp properties = {};
      EXPECT_OK(cudaGetDeviceProperties(&properties, 2));
      EXPECT_THAT(properties.name, testing::HasSubstr("simulator"));
      EXPECT_EQ(properties.major * 10, architecture);
      EXPECT_EQ(properties.multiProcessorCount, 5);
      int* word = device_words();
      store_architecture(word);
      EXPECT_EQ(read_word(word), architecture * 10) << "the newest PTX that fits must run";
    });
  }
}

TEST(SimulatedDevices, KeepTheirIdentityWhenHiddenAndReordered) {
  // Prints each device's bus id and UUID on a line.
  const auto list = [](const char* visible) {
    return simulate({{"GPUSIM_DEVICES", "4"}, {"CUDA_VISIBLE_DEVICES", visible}}, [] {
      cudaDeviceProp properties = {};
      for (int device = 0; cudaGetDeviceProperties(&properties, device) == cudaSuccess; ++device) {
        char bus_id[16] = {};
        int found = -1;
        EXPECT_OK(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, device));
        EXPECT_OK(cudaDeviceGetByPCIBusId(&found, bus_id));
        EXPECT_EQ(found, device);
        std::fprintf(stderr, "%s %s\n", bus_id, testing::PrintToString(std::string(properties.uuid.bytes, 16)).c_str());
      }
    });
  };
  const std::string first = list("1");
  const std::string second = list("3");
  EXPECT_NE(first.substr(0, 12), second.substr(0, 12));
  EXPECT_NE(first.substr(12), second.substr(12));
  EXPECT_EQ(list("3,1"), second + first);
  EXPECT_EQ(list("1,9,3"), first);
  EXPECT_EQ(list(""), "");
}

TEST(SimulatedDevices, CanBeAbsent) {
  const auto expect_all_fail = [](const Environment& environment, cudaError_t error) {
    return simulate(environment, [&] {
      int count = -1;
      void* pointer = nullptr;
      EXPECT_EQ(cudaGetDeviceCount(&count), error);
      EXPECT_EQ(count, 0);
      EXPECT_EQ(cudaMalloc(&pointer, 8), error);
    });
  };
  expect_all_fail({{"GPUSIM_DEVICES", "0"}}, cudaErrorNoDevice);
  expect_all_fail({{"GPUSIM_DRIVER", "none"}}, cudaErrorInsufficientDriver);
  EXPECT_THAT(expect_all_fail({{"GPUSIM_PEER", "half"}}, cudaErrorInitializationError),
              testing::HasSubstr("GPUSIM_PEER is \"half\". Set it to one of: full none"));
}

TEST(SimulatedDevices, RefuseAChildForkedAfterTheFirstCall) {
  simulate([] {
    EXPECT_OK(cudaSetDevice(0));
    simulate([] { EXPECT_EQ(cudaSetDevice(0), cudaErrorInitializationError); });
  });
}

TEST(SimulatedErrors, TheLastIsKeptForEachThreadUntilItIsRead) {
  const std::string log = simulate({{"GPUSIM_LOG", "1"}}, [] {
    EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
    EXPECT_OK(cudaSetDevice(0));
    std::thread([] { EXPECT_OK(cudaGetLastError()); }).join();
    EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
    EXPECT_OK(cudaGetLastError());
  });
  EXPECT_EQ(log, "gpusim: cudaSetDevice gives cudaErrorInvalidDevice: there is no such device.\n");
}

TEST(SimulatedErrors, AFaultEndsOtherKernelsAndFailsAllLaterWork) {
  simulate([] {
    load_kernels();
    int* word = pinned_word();
    cudaStream_t stream = new_stream();
    Gate never_opened(new_stream());
    Gate gate(stream);
    append_digit(nullptr, 1, stream);
    append_digit(word, 2, stream);
    EXPECT_OK(cudaGetLastError());
    gate.open();
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(*word, 0);
    EXPECT_EQ(cudaFreeHost(word), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  });
}

TEST(SimulatedLaunch, ChecksItsShape) {
  simulate({{"GPUSIM_SMS", "3"}}, [] {
    int* arrived = device_words();
    void* arguments[] = {&arrived};
    const void* kernel = meet_across_grid_kernel();
    EXPECT_EQ(cudaLaunchKernel(kernel, 0, 32, arguments, 0, nullptr), cudaErrorInvalidConfiguration);
    EXPECT_EQ(cudaLaunchKernel(kernel, 1, 1025, arguments, 0, nullptr), cudaErrorInvalidConfiguration);
    EXPECT_EQ(cudaLaunchKernel(kernel, 1, 513, arguments, 0, nullptr), cudaErrorInvalidValue);
    EXPECT_EQ(cudaLaunchKernel(kernel, 1, 32, arguments, 49 << 10, nullptr), cudaErrorInvalidValue);
    EXPECT_EQ(cudaLaunchKernel(arguments, 1, 32, arguments, 0, nullptr), cudaErrorInvalidDeviceFunction);
    EXPECT_EQ(cudaLaunchCooperativeKernel(kernel, 4, 32, arguments, 0, nullptr), cudaErrorCooperativeLaunchTooLarge);

    cudaLaunchAttribute cooperative = {};
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    const cudaLaunchConfig_t config = {3, 32, 0, nullptr, &cooperative, 1};
    EXPECT_OK(cudaLaunchKernelExC(&config, kernel, arguments));
    EXPECT_EQ(read_word(arrived), 3);
    EXPECT_EQ(counts().kernel_launches, 1);
    EXPECT_EQ(counts().cooperative_launches, 1);
  });
}

TEST(SimulatedLaunch, TheFirstOfAKernelWaitsForRunningOnesUnlessItWasLoaded) {
  simulate([] {
    int* word = device_words();
    cudaStream_t stream = new_stream();
    EXPECT_TRUE(Gate(new_stream()).holds_up([&] { append_digit(word, 1, stream); }));
    Gate never_opened(new_stream());
    append_digit(word, 2, stream);
    load_kernels();
    add_atomically(device_words());
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_EQ(read_word(word), 12);
  });
}

TEST(SimulatedLaunch, CanBlock) {
  simulate({{"CUDA_LAUNCH_BLOCKING", "1"}}, [] {
    int* word = pinned_word();
    append_digit(word, 3, new_stream());
    EXPECT_EQ(*word, 3);
    append_digit(nullptr, 1);
    EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  });
}

TEST(SimulatedVariables, BelongToOneDeviceUntilItIsReset) {
  simulate([] {
    const auto total_after_a_step = [] {
      int total = -1;
      add_step_to_total();
      EXPECT_OK(cudaMemcpyFromSymbol(&total, total_symbol(), sizeof total));
      return total;
    };
    EXPECT_EQ(total_after_a_step(), 5);
    const int step = 100;
    EXPECT_OK(cudaMemcpyToSymbol(step_symbol(), &step, sizeof step));
    EXPECT_EQ(cudaMemcpyToSymbol(step_symbol(), &step, sizeof step, 1), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyToSymbol(&step, &step, sizeof step), cudaErrorInvalidSymbol);
    EXPECT_EQ(total_after_a_step(), 105);
    EXPECT_OK(cudaSetDevice(1));
    EXPECT_EQ(total_after_a_step(), 5);
    device_words();
    EXPECT_OK(cudaDeviceReset());
    EXPECT_EQ(counts().live_device_bytes, 0);
    EXPECT_EQ(total_after_a_step(), 5);
  });
}

}  // namespace
}  // namespace gpusim::test
