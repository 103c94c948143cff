// Captures a weighted sum in a CUDA graph once, and replays it with new data and a new weight each time.
//
//   nvcc -std=c++20 -cudart shared cuda_graph.cc $(pkg-config --cflags --libs sennit) -o cuda_graph
//   sennit run -n 2 -- ./cuda_graph
#include <cuda_runtime_api.h>
#include <sennit/sennit.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

constexpr size_t kCount = 1000;
constexpr int kSteps = 3;

static void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(result));
}

int main() try {
  auto comm = sennit::Communicator::from_env();
  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(comm.rank() % gpus));
  comm.attach_cuda(comm.rank() % gpus);

  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&memory, (kCount + 1) * sizeof(float)));
  const std::span data(static_cast<float*>(memory), kCount);
  float* weight = data.data() + kCount;

  // A graph keeps addresses, so the weight must be on the GPU to change between replays.
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  comm.all_reduce(data, data, sennit::PremulSum::on_device(comm, weight), sennit::on(stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0));

  size_t wrong = 0;
  for (int step = 1; step <= kSteps; ++step) {
    std::vector<float> values(kCount, static_cast<float>(comm.rank() + step));
    const auto step_weight = static_cast<float>(2 * step);
    check(cudaMemcpyAsync(data.data(), values.data(), data.size_bytes(), cudaMemcpyHostToDevice, stream));
    check(cudaMemcpyAsync(weight, &step_weight, sizeof step_weight, cudaMemcpyHostToDevice, stream));
    check(cudaGraphLaunch(replay, stream));
    check(cudaMemcpyAsync(values.data(), data.data(), data.size_bytes(), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    comm.check_status();  // a call that fails on the GPU reports here

    const int sum = comm.size() * (comm.size() - 1) / 2 + comm.size() * step;
    wrong += kCount - std::ranges::count(values, step_weight * static_cast<float>(sum));
  }
  std::printf("rank %d of %d: %zu wrong\n", comm.rank(), comm.size(), wrong);

  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaFree(memory));
  check(cudaStreamDestroy(stream));
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
