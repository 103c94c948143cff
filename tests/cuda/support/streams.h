// Graphs, and a way to hold a CUDA stream still.
#pragma once

#include <atomic>
#include <functional>

#include "cuda/support/gpu.h"
#include "support/process.h"

namespace sennit::test {

// What `body` queues on `stream`. Only the executable graph is kept, as most programs do.
class Graph {
 public:
  Graph(cudaStream_t stream, const std::function<void()>& body,
        cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    CUDA(cudaStreamBeginCapture(stream, mode));
    body();
    cudaGraph_t graph = nullptr;
    CUDA(cudaStreamEndCapture(stream, &graph));
    size_t count = 0;
    CUDA(cudaGraphGetNodes(graph, nullptr, &count));
    nodes_ = static_cast<int>(count);
    std::vector<cudaGraphNode_t> nodes(count);
    if (count > 0) CUDA(cudaGraphGetNodes(graph, nodes.data(), &count));
    for (cudaGraphNode_t node : nodes) {
      cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
      CUDA(cudaGraphNodeGetType(node, &type));
      if (type == cudaGraphNodeTypeKernel) ++kernels_;
    }
    CUDA(cudaGraphInstantiateWithFlags(&executable_, graph, 0));
    CUDA(cudaGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  ~Graph() { cudaGraphExecDestroy(executable_); }

  int nodes() const { return nodes_; }
  int kernels() const { return kernels_; }
  void replay(cudaStream_t stream) const { CUDA(cudaGraphLaunch(executable_, stream)); }

 private:
  cudaGraphExec_t executable_ = nullptr;
  int nodes_ = 0;
  int kernels_ = 0;
};

// The stream's later work waits until open(). Synchronize the stream before the gate goes out of scope.
class StreamGate {
 public:
  explicit StreamGate(cudaStream_t stream) {
    const auto wait = [](void* gate) { wait_until([gate] { return static_cast<StreamGate*>(gate)->open_.load(); }); };
    CUDA(cudaLaunchHostFunc(stream, wait, this));
  }

  void open() { open_ = true; }

 private:
  std::atomic<bool> open_ = false;
};

inline void make_wait(cudaStream_t waiter, cudaStream_t leader) {
  cudaEvent_t event = nullptr;
  CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  CUDA(cudaEventRecord(event, leader));
  CUDA(cudaStreamWaitEvent(waiter, event, 0));
  CUDA(cudaEventDestroy(event));
}

inline bool is_busy(cudaStream_t stream) { return cudaStreamQuery(stream) == cudaErrorNotReady; }

}  // namespace sennit::test
