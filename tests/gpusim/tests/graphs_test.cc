// Stream capture, graphs and user objects.
#include <future>
#include <thread>

#include "gpusim/tests/kernels.h"
#include "gpusim/tests/process.h"

namespace gpusim::test {
namespace {

cudaGraph_t capture(cudaStream_t stream, const std::function<void()>& issue) {
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  issue();
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

// Destroys the graph.
cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphInstantiate(&executable, graph, 0));
  EXPECT_OK(cudaGraphDestroy(graph));
  return executable;
}

// The result of ending a capture in which `issue` was called.
cudaError_t end_after(cudaStream_t stream, cudaStreamCaptureMode mode, const std::function<void()>& issue) {
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, mode));
  issue();
  return cudaStreamEndCapture(stream, &graph);
}

void order(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event = new_event();
  EXPECT_OK(cudaEventRecord(event, earlier));
  EXPECT_OK(cudaStreamWaitEvent(later, event));
  EXPECT_OK(cudaEventDestroy(event));
}

std::vector<cudaGraphNodeType> node_types(cudaGraph_t graph) {
  size_t count = 0;
  EXPECT_OK(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  EXPECT_OK(cudaGraphGetNodes(graph, nodes.data(), &count));
  std::vector<cudaGraphNodeType> types(count);
  for (size_t i = 0; i < count; ++i) EXPECT_OK(cudaGraphNodeGetType(nodes[i], &types[i]));
  return types;
}

TEST(SimulatedGraphs, ReplayWithTheArgumentsOfTheCapture) {
  simulate([] {
    int* word = device_words();
    int* result = pinned_word();
    cudaStream_t stream = new_stream();
    int digit = 7;
    cudaGraph_t graph = capture(stream, [&] {
      void* arguments[] = {&word, &digit};
      EXPECT_OK(cudaLaunchKernel(append_digit_kernel(), 1, 1, arguments, 0, stream));
      EXPECT_OK(cudaMemcpyAsync(result, word, sizeof *word, cudaMemcpyDeviceToHost, stream));
    });
    digit = 0;
    EXPECT_THAT(node_types(graph), testing::ElementsAre(cudaGraphNodeTypeKernel, cudaGraphNodeTypeMemcpy));
    EXPECT_EQ(counts().kernel_launches, 0);
    cudaGraphExec_t executable = instantiate(graph);
    EXPECT_OK(cudaGraphLaunch(executable, stream));
    append_digit(word, 1, stream);
    EXPECT_OK(cudaGraphLaunch(executable, stream));
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_EQ(*result, 717);
    EXPECT_EQ(counts().kernel_launches, 3);

    EXPECT_OK(cudaFreeHost(result));
    EXPECT_OK(cudaGraphLaunch(executable, stream));
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorIllegalAddress);
  });
}

TEST(SimulatedGraphs, BranchesRunTogetherBetweenTheirForkAndJoin) {
  simulate([] {
    int* word = device_words();
    int* flags = device_words(2);
    cudaStream_t trunk = new_stream();
    cudaStream_t branch = new_stream();
    cudaGraphExec_t executable = instantiate(capture(trunk, [&] {
      append_digit(word, 1, trunk);
      order(trunk, branch);
      await_flag(&flags[0], trunk);
      raise_flag(&flags[1], trunk);
      raise_flag(&flags[0], branch);
      await_flag(&flags[1], branch);
      append_digit(word, 2, branch);
      order(branch, trunk);
      append_digit(word, 3, trunk);
    }));
    EXPECT_OK(cudaStreamQuery(branch)) << "it has left the capture";
    EXPECT_OK(cudaGraphLaunch(executable, nullptr));
    EXPECT_EQ(read_word(word), 123);
  });
}

TEST(SimulatedGraphs, ExternalEventNodesActWhenTheGraphIsLaunched) {
  simulate([] {
    load_kernels();
    int* word = device_words();
    cudaEvent_t event = new_event();
    cudaStream_t before = new_stream();
    cudaStream_t stream = new_stream();
    cudaStream_t after = new_stream();
    EXPECT_EQ(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal), cudaErrorIllegalState);
    cudaGraph_t graph = capture(stream, [&] {
      EXPECT_OK(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
      append_digit(word, 2, stream);
      EXPECT_OK(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    });
    EXPECT_THAT(node_types(graph), testing::ElementsAre(cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeKernel,
                                                        cudaGraphNodeTypeEventRecord));
    Gate gate(before);
    append_digit(word, 1, before);
    EXPECT_OK(cudaEventRecord(event, before));
    EXPECT_OK(cudaGraphLaunch(instantiate(graph), stream));
    EXPECT_OK(cudaStreamWaitEvent(after, event));
    append_digit(word, 3, after);
    EXPECT_TRUE(gate.holds_up([&] { EXPECT_OK(cudaStreamSynchronize(after)); }));
    EXPECT_EQ(read_word(word), 123);
  });
}

TEST(SimulatedGraphs, AUserObjectOutlivesGraphExecutableAndLaunch) {
  simulate([] {
    load_kernels();
    int* flag = pinned_word();
    cudaStream_t stream = new_stream();
    std::promise<void> destruction;
    const auto is_destroyed = [destroyed = destruction.get_future()](int milliseconds) {
      return destroyed.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
    };
    cudaGraphExec_t executable = instantiate(capture(stream, [&] {
      cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
      cudaGraph_t graph = nullptr;
      EXPECT_OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph));
      cudaUserObject_t object = nullptr;
      const auto destroy = [](void* data) { static_cast<std::promise<void>*>(data)->set_value(); };
      EXPECT_OK(cudaUserObjectCreate(&object, &destruction, destroy, 1, cudaUserObjectNoDestructorSync));
      EXPECT_OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
      await_flag(flag, stream);
    }));
    EXPECT_OK(cudaGraphLaunch(executable, stream));
    EXPECT_OK(cudaGraphExecDestroy(executable));
    EXPECT_FALSE(is_destroyed(20));
    raise_flag(flag, nullptr);
    EXPECT_TRUE(is_destroyed(30'000));
  });
}

TEST(SimulatedCapture, ModesDecideWhoMayAllocate) {
  constexpr auto kGlobal = cudaStreamCaptureModeGlobal;
  constexpr auto kLocal = cudaStreamCaptureModeThreadLocal;
  constexpr auto kRelaxed = cudaStreamCaptureModeRelaxed;
  struct Case {
    cudaStreamCaptureMode capture, thread;
    bool is_same_thread, is_allowed;
  };
  simulate([] {
    cudaStream_t stream = new_stream();
    for (const Case& c :
         {Case{kGlobal, kGlobal, true, false}, Case{kGlobal, kGlobal, false, false}, Case{kGlobal, kLocal, true, false},
          Case{kGlobal, kLocal, false, true}, Case{kGlobal, kRelaxed, true, true}, Case{kLocal, kGlobal, true, false},
          Case{kLocal, kGlobal, false, true}, Case{kRelaxed, kGlobal, true, true}}) {
      const auto allocate = [&] {
        cudaStreamCaptureMode mode = c.thread;
        void* pointer = nullptr;
        EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
        EXPECT_EQ(cudaMalloc(&pointer, 8), c.is_allowed ? cudaSuccess : cudaErrorStreamCaptureUnsupported);
        EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
      };
      EXPECT_EQ(end_after(stream, c.capture, [&] { c.is_same_thread ? allocate() : std::thread(allocate).join(); }),
                c.is_allowed ? cudaSuccess : cudaErrorStreamCaptureInvalidated)
          << c.capture << c.thread << c.is_same_thread;
    }
  });
}

TEST(SimulatedCapture, RefusesWhatCrossesItsBoundary) {
  simulate([] {
    int* word = device_words();
    cudaStream_t stream = new_stream(cudaStreamDefault);
    cudaStream_t other = new_stream();
    cudaEvent_t event = new_event();
    const auto expect_refusal = [&](cudaError_t error, const std::function<cudaError_t()>& misuse) {
      const auto issue = [&] {
        EXPECT_EQ(misuse(), error);
        EXPECT_EQ(cudaMemsetAsync(word, 0, 4, stream), cudaErrorStreamCaptureInvalidated);
      };
      EXPECT_EQ(end_after(stream, cudaStreamCaptureModeRelaxed, issue), cudaErrorStreamCaptureInvalidated) << error;
    };
    expect_refusal(cudaErrorStreamCaptureImplicit, [&] { return cudaMemset(word, 0, 4); });
    expect_refusal(cudaErrorStreamCaptureUnsupported, cudaDeviceSynchronize);
    EXPECT_OK(cudaEventRecord(event, other));
    expect_refusal(cudaErrorStreamCaptureIsolation, [&] { return cudaStreamWaitEvent(stream, event); });
    expect_refusal(cudaErrorCapturedEvent, [&] {
      EXPECT_OK(cudaEventRecord(event, stream));
      return cudaEventQuery(event);
    });
    expect_refusal(cudaErrorStreamCaptureUnmatched, [&] {
      cudaGraph_t graph = nullptr;
      order(stream, other);
      return cudaStreamEndCapture(other, &graph);
    });

    const auto fork_without_join = [&] {
      order(stream, other);
      append_digit(word, 1, other);
    };
    EXPECT_EQ(end_after(stream, cudaStreamCaptureModeGlobal, fork_without_join), cudaErrorStreamCaptureUnjoined);
    EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal), cudaErrorStreamCaptureUnsupported);
    EXPECT_OK(cudaDeviceSynchronize());
  });
}

}  // namespace
}  // namespace gpusim::test
