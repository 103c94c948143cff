// Streams, events and host functions.
#include <thread>

#include "gpusim/tests/kernels.h"
#include "gpusim/tests/process.h"

extern "C" cudaError_t cudaStreamGetId_ptsz(cudaStream_t stream, unsigned long long* id);

namespace gpusim::test {
namespace {

TEST(SimulatedStreams, RunInOrderAndIndependently) {
  simulate([] {
    load_kernels();
    int* word = device_words();
    cudaStream_t held = new_stream();
    cudaStream_t free = new_stream();
    Gate gate(held);
    append_digit(word, 3, held);
    append_digit(word, 4, held);
    append_digit(word, 1, free);
    append_digit(word, 2, free);
    EXPECT_OK(cudaStreamSynchronize(free));
    EXPECT_EQ(cudaStreamQuery(held), cudaErrorNotReady);
    EXPECT_OK(cudaGetLastError());
    EXPECT_OK(cudaStreamDestroy(held));
    EXPECT_EQ(cudaStreamQuery(held), cudaErrorInvalidResourceHandle);
    EXPECT_TRUE(gate.holds_up([] { EXPECT_OK(cudaDeviceSynchronize()); }));
    EXPECT_EQ(read_word(word), 1234);
  });
}

TEST(SimulatedStreams, TheLegacyOneSynchronisesWithBlockingOnesOnly) {
  simulate([] {
    load_kernels();
    int* word = device_words();
    cudaStream_t independent = new_stream();
    Gate gate(new_stream(cudaStreamDefault));
    append_digit(word, 2, nullptr);
    append_digit(word, 3, cudaStreamPerThread);
    append_digit(word, 4, cudaStreamLegacy);
    linger();
    append_digit(word, 1, independent);
    EXPECT_OK(cudaStreamSynchronize(independent));
    Gate never_opened(independent);
    gate.open();
    EXPECT_EQ(read_word(word), 1234);
  });
}

TEST(SimulatedStreams, EachThreadHasADefaultOneOfItsOwn) {
  simulate([] {
    unsigned long long legacy = 0, own = 0, own_by_suffix = 0, others = 0;
    EXPECT_OK(cudaStreamGetId_ptsz(nullptr, &own_by_suffix));
    EXPECT_OK(cudaStreamGetId(nullptr, &legacy));
    EXPECT_OK(cudaStreamGetId(cudaStreamPerThread, &own));
    std::thread([&] { EXPECT_OK(cudaStreamGetId(cudaStreamPerThread, &others)); }).join();
    EXPECT_EQ(own_by_suffix, own);
    EXPECT_NE(own, legacy);
    EXPECT_NE(own, others);
  });
}

TEST(SimulatedStreams, OneWorkQueueStartsWorkInTheOrderOfIssue) {
  simulate({{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}, [] {
    load_kernels();
    int* word = device_words();
    int* other_word = device_words();
    cudaStream_t held = new_stream();
    cudaStream_t other = new_stream();
    Gate gate(held);
    append_digit(other_word, 1, other);
    EXPECT_OK(cudaStreamSynchronize(other)) << "a kernel that has started is no obstacle";
    append_digit(word, 1, held);
    append_digit(other_word, 2, other);
    EXPECT_TRUE(gate.holds_up([&] { EXPECT_OK(cudaStreamSynchronize(other)); }));
    EXPECT_EQ(read_word(other_word), 12);
  });
}

TEST(SimulatedStreams, HostFunctionsRunInOrderAndMayNotCallCuda) {
  simulate([] {
    int* word = pinned_word();
    cudaStream_t stream = new_stream();
    append_digit(word, 1, stream);
    const auto append_two = [](void* data) {
      EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotPermitted);
      *static_cast<int*>(data) = *static_cast<int*>(data) * 10 + 2;
    };
    EXPECT_OK(cudaLaunchHostFunc(stream, append_two, word));
    append_digit(word, 3, stream);
    const auto negate = [](cudaStream_t, cudaError_t status, void* data) {
      if (status == cudaSuccess) *static_cast<int*>(data) *= -1;
    };
    EXPECT_OK(cudaStreamAddCallback(stream, negate, word, 0));
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_EQ(*word, -123);
  });
}

TEST(SimulatedStreams, DoNotKeepTheProcessFromExiting) {
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(simulate([] {
              load_kernels();
              cudaStream_t stream = new_stream();
              Gate never_opened(stream);
              append_digit(nullptr, 1, stream);
              linger();
            }),
            "");
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(4)) << "the kernel was not stopped";
}

TEST(SimulatedEvents, AWaitIsForTheRecordBeforeIt) {
  simulate([] {
    load_kernels();
    int* word = pinned_word();
    cudaStream_t recorder = new_stream();
    cudaEvent_t event = new_event();
    EXPECT_OK(cudaEventQuery(event)) << "never recorded";
    Gate gate(recorder);
    append_digit(word, 1, recorder);
    EXPECT_OK(cudaEventRecord(event, recorder));
    EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);

    EXPECT_OK(cudaSetDevice(1));
    cudaStream_t waiter = new_stream();
    EXPECT_EQ(cudaEventRecord(event, waiter), cudaErrorInvalidResourceHandle);
    EXPECT_OK(cudaStreamWaitEvent(waiter, event));
    append_digit(word, 2, waiter);

    EXPECT_OK(cudaSetDevice(0));
    Gate never_opened(recorder);
    EXPECT_OK(cudaEventRecord(event, recorder));
    EXPECT_OK(cudaEventDestroy(event));
    EXPECT_TRUE(gate.holds_up([&] { EXPECT_OK(cudaStreamSynchronize(waiter)); }));
    EXPECT_EQ(*word, 12);
  });
}

TEST(SimulatedEvents, TimeTheWorkBetweenThem) {
  simulate([] {
    cudaStream_t stream = new_stream();
    cudaEvent_t start = new_event();
    cudaEvent_t end = new_event();
    float milliseconds = 0;
    EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
    EXPECT_OK(cudaEventRecord(start, stream));
    Gate gate(stream);
    EXPECT_OK(cudaEventRecord(end, stream));
    EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
    EXPECT_TRUE(gate.holds_up([&] { EXPECT_OK(cudaEventSynchronize(end)); }));
    EXPECT_OK(cudaEventElapsedTime(&milliseconds, start, end));
    EXPECT_THAT(milliseconds, testing::AllOf(testing::Ge(20), testing::Lt(10'000)));
  });
}

TEST(SimulatedStreams, KeepTheirOrderWhenManyThreadsIssueWork) {
  simulate([] {
    load_kernels();
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([] {
        int* word = device_words();
        cudaStream_t streams[] = {new_stream(), new_stream(cudaStreamDefault)};
        cudaEvent_t event = new_event();
        for (int round = 0; round < 50; ++round) {
          EXPECT_OK(cudaMemsetAsync(word, 0, sizeof *word, streams[0]));
          append_digit(word, 1, streams[0]);
          EXPECT_OK(cudaEventRecord(event, streams[0]));
          EXPECT_OK(cudaStreamWaitEvent(streams[1], event));
          append_digit(word, 2, streams[1]);
          EXPECT_EQ(read_word(word), 12);
        }
      });
    }
  });
}

}  // namespace
}  // namespace gpusim::test
