// The backend's stream logic around real calls, on the simulator. Two ranks have a thread and a GPU each.
#include "stream_order.h"

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <sennit/sennit.hpp>
#include <thread>

namespace {

using Event = std::shared_ptr<CUevent_st>;

void ok(cudaError_t result) { EXPECT_EQ(result, cudaSuccess) << cudaGetErrorString(result); }

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// What PyTorch keeps for a thread.
struct Framework {
  cudaStream_t current = new_stream();
  std::map<int*, cudaStream_t> lent;
};

struct CudaRuntime {
  using Stream = cudaStream_t;
  using Event = ::Event;

  Stream current() const { return framework->current; }
  static Stream create_stream() { return new_stream(); }
  static Event record(Stream stream) {
    cudaEvent_t event = nullptr;
    ok(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    ok(cudaEventRecord(event, stream));
    return {event, cudaEventDestroy};
  }
  static void block(Stream stream, const Event& event) { ok(cudaStreamWaitEvent(stream, event.get())); }
  void lend(int* buffer, Stream stream) const { framework->lent[buffer] = stream; }
  static void synchronize(Stream stream) { ok(cudaStreamSynchronize(stream)); }

  Framework* framework;
};

// Its buffer holds rank + 1, so a sum gives 3.
struct Rank {
  explicit Rank(sennit_comm handle) : comm(handle) {
    comm.attach_cuda(comm.rank());
    ok(cudaMalloc(&buffer, sizeof(int)));
    ok(cudaMallocHost(&pinned, 2 * sizeof(int)));
    write(comm.rank() + 1);
    ok(cudaStreamSynchronize(framework.current));
  }
  ~Rank() {
    ok(cudaFree(buffer));
    ok(cudaFreeHost(pinned));
  }

  Event sum(bool asynchronous) {
    int* data = static_cast<int*>(buffer);
    return order.launch(asynchronous, data, [&](cudaStream_t stream) {
      used = stream;
      sennit::check(sennit_all_reduce(data, data, 1, SENNIT_INT32, SENNIT_SUM, comm.get(), sennit_cuda_stream(stream)));
    });
  }
  // These two queue a copy on the current stream.
  void write(int value) {
    *static_cast<int*>(pinned) = value;
    ok(cudaMemcpyAsync(buffer, pinned, sizeof(int), cudaMemcpyHostToDevice, framework.current));
  }
  const int* read() {
    int* value = static_cast<int*>(pinned) + 1;
    ok(cudaMemcpyAsync(value, buffer, sizeof(int), cudaMemcpyDeviceToHost, framework.current));
    return value;
  }
  int read_now() {
    const int* value = read();
    ok(cudaStreamSynchronize(framework.current));
    return *value;
  }

  sennit::Communicator comm;
  Framework framework;
  sennit::pytorch::StreamOrder<CudaRuntime> order{{&framework}};
  cudaStream_t used = nullptr;
  void *buffer = nullptr, *pinned = nullptr;
};

// Long enough that work which is wrongly free to run does so. A right order passes however long it is.
void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }

// Rank 1 makes one sum, once rank 0 has let it go.
void on_rank_zero(const std::function<void(Rank&, const std::function<void()>& let_go)>& body) {
  sennit_comm handles[2];
  sennit::check(sennit_comm_init_all(handles, 2, nullptr));
  std::promise<void> go;
  const auto start = [&](int device) {
    ok(cudaSetDevice(device));
    auto rank = std::make_unique<Rank>(handles[device]);
    rank->sum(false);  // a first call waits on the host for its peer
    rank->write(device + 1);
    ok(cudaStreamSynchronize(rank->framework.current));
    return rank;
  };
  auto peer = std::async(std::launch::async, [&] {
    auto rank = start(1);
    go.get_future().wait();
    dawdle();
    rank->sum(false);
    rank->order.drain();
    return rank;
  });
  const auto rank = start(0);
  body(*rank, [&] { go.set_value(); });
  peer.wait();
  ok(cudaDeviceSynchronize());
  rank->comm.check_status();
}

TEST(StreamOrder, ASynchronousCallRunsOnTheCallersStream) {
  on_rank_zero([](Rank& rank, auto let_go) {
    rank.sum(false);
    let_go();
    EXPECT_EQ(rank.read_now(), 3);
    EXPECT_EQ(rank.used, rank.framework.current);
    EXPECT_TRUE(rank.framework.lent.empty());
  });
}

TEST(StreamOrder, AnAsynchronousCallWaitsForTheWorkThatMakesItsInput) {
  on_rank_zero([](Rank& rank, auto let_go) {
    const auto slow_kernel = [](void*) {
      for (int i = 0; i < 3; ++i) dawdle();
    };
    ok(cudaLaunchHostFunc(rank.framework.current, slow_kernel, nullptr));
    rank.write(40);
    const Event end = rank.sum(true);
    let_go();
    rank.order.join(end);
    EXPECT_EQ(rank.read_now(), 42);
  });
}

TEST(StreamOrder, TheCallersStreamRunsOnUntilAJoinWhichDoesNotBlockTheHost) {
  on_rank_zero([](Rank& rank, auto let_go) {
    const Event end = rank.sum(true);
    ok(cudaStreamSynchronize(rank.framework.current));
    EXPECT_EQ(cudaEventQuery(end.get()), cudaErrorNotReady);
    EXPECT_EQ(rank.framework.lent[static_cast<int*>(rank.buffer)], rank.used);
    rank.framework.current = new_stream();
    rank.order.join(end);
    const int* value = rank.read();
    let_go();
    ok(cudaStreamSynchronize(rank.framework.current));
    EXPECT_EQ(*value, 3);
  });
}

TEST(StreamOrder, DrainingWaitsForCallsThatWereNeverJoined) {
  on_rank_zero([](Rank& rank, auto let_go) {
    const Event end = rank.sum(true);
    let_go();
    rank.order.drain();
    EXPECT_EQ(cudaEventQuery(end.get()), cudaSuccess);
  });
}

TEST(StreamOrder, AJoinedCallIsCapturedInTheCallersGraph) {
  on_rank_zero([](Rank& rank, auto let_go) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    ok(cudaStreamBeginCapture(rank.framework.current, cudaStreamCaptureModeThreadLocal));
    rank.order.join(rank.sum(true));
    ok(cudaStreamEndCapture(rank.framework.current, &graph));
    ok(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    rank.write(40);
    ok(cudaGraphLaunch(replay, rank.framework.current));
    let_go();
    EXPECT_EQ(rank.read_now(), 42);
    ok(cudaGraphExecDestroy(replay));
    ok(cudaGraphDestroy(graph));
  });
}

}  // namespace
