// What a small call costs through the C API: alone, in a group, on a stream, and between two threads.
#include <benchmark/benchmark.h>

#include <thread>
#include <vector>

#include "sennit/sennit.h"

namespace {

class Ranks {
 public:
  Ranks(benchmark::State& state, int size) : state_(state), comms_(size), count_(state.range(0) / sizeof(float)) {
    for (int rank = 0; rank < size; ++rank) buffers_.emplace_back(2 * count_);
    check(sennit_comm_init_all(comms_.data(), size, nullptr));
  }
  ~Ranks() {
    for (sennit_comm comm : comms_) sennit_comm_abort(comm);
  }

  sennit_status all_reduce(int rank, sennit_stream stream = SENNIT_BLOCKING) {
    float* input = buffers_[rank].data();
    return sennit_all_reduce(input, input + count_, count_, SENNIT_FLOAT32, SENNIT_SUM, comms_[rank], stream);
  }
  void interrupt() { sennit_comm_interrupt(comms_[0]); }
  bool check(sennit_status status) {
    if (status != SENNIT_SUCCESS) state_.SkipWithError(sennit_last_error());
    return status == SENNIT_SUCCESS;
  }

 private:
  benchmark::State& state_;
  std::vector<sennit_comm> comms_;
  size_t count_;
  std::vector<std::vector<float>> buffers_;
};

void one_rank(benchmark::State& state) {
  Ranks ranks(state, 1);
  while (state.KeepRunning()) ranks.check(ranks.all_reduce(0));
}

void one_rank_on_a_stream(benchmark::State& state) {
  Ranks ranks(state, 1);
  sennit_host_stream stream = nullptr;
  ranks.check(sennit_host_stream_create(&stream));
  while (state.KeepRunning()) {
    ranks.check(ranks.all_reduce(0, sennit_on_host_stream(stream)));
    ranks.check(sennit_host_stream_synchronize(stream));
  }
  sennit_host_stream_destroy(stream);
}

// Both ranks' work, with no traffic between cores.
void two_ranks_in_a_group(benchmark::State& state) {
  Ranks ranks(state, 2);
  while (state.KeepRunning()) {
    ranks.check(sennit_group_start());
    ranks.check(ranks.all_reduce(0));
    ranks.check(ranks.all_reduce(1));
    ranks.check(sennit_group_end());
  }
}

void two_ranks_on_two_threads(benchmark::State& state) {
  Ranks ranks(state, 2);
  std::thread peer([&] {
    while (ranks.all_reduce(1) == SENNIT_SUCCESS) {
    }
  });
  while (state.KeepRunning()) ranks.check(ranks.all_reduce(0));
  ranks.interrupt();
  peer.join();
}

void small_sizes(benchmark::internal::Benchmark* benchmark) { benchmark->Arg(8)->Arg(512)->UseRealTime(); }

}  // namespace

BENCHMARK(one_rank)->Apply(small_sizes);
BENCHMARK(one_rank_on_a_stream)->Apply(small_sizes);
BENCHMARK(two_ranks_in_a_group)->Apply(small_sizes);
BENCHMARK(two_ranks_on_two_threads)->Apply(small_sizes);
BENCHMARK_MAIN();
