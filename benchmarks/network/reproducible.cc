// One rank of a race between a reproducible communicator and a default one, interleaved. reproducible.sh starts them.
//
//   reproducible_benchmark BYTES...     of each rank's input
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "sennit/sennit.h"

namespace {

constexpr int kRounds = 11;
constexpr double kSecondsOfARound = 0.01;

void check(sennit_status status) {
  if (status == SENNIT_SUCCESS) return;
  std::fprintf(stderr, "reproducible_benchmark: %s\n", sennit_last_error());
  std::_Exit(1);
}

struct Case {
  const char* collective;
  sennit_datatype type;
};

class Race {
 public:
  Race() {
    check(sennit_comm_init_env(&world_, nullptr));
    check(sennit_comm_rank(world_, &rank_));
    check(sennit_comm_size(world_, &size_));
    for (const int reproducible : {0, 1}) {
      sennit_config config = sennit_default_config();
      config.reproducible = reproducible;
      check(sennit_comm_split(world_, 0, rank_, &contenders_[reproducible], &config));
    }
  }
  Race(const Race&) = delete;
  ~Race() {
    for (sennit_comm comm : {contenders_[0], contenders_[1], world_}) sennit_comm_destroy(comm);
  }

  void run(const Case& what, size_t bytes) {
    input_.assign(bytes, 0x3c);
    output_.resize(bytes);
    for (sennit_comm comm : contenders_) time_calls(what, comm, 2);
    const int calls = std::clamp(static_cast<int>(kSecondsOfARound / time_calls(what, contenders_[0], 2)), 1, 5000);
    std::array<std::array<double, kRounds>, 2> times{};
    for (int round = 0; round < kRounds; ++round) {
      for (const int i : {round % 2, 1 - round % 2}) times[i][round] = time_calls(what, contenders_[i], calls);
    }
    if (rank_ != 0) return;
    std::printf("%-14s %-8s %9zu B", what.collective, what.type == SENNIT_FLOAT32 ? "float32" : "bfloat16", bytes);
    for (const int i : {0, 1}) {
      sennit_comm_info info{};
      info.struct_size = sizeof info;
      check(sennit_comm_get_info(contenders_[i], &info));
      std::ranges::sort(times[i]);
      std::printf("  %16s %9.1f us", info.algorithm, times[i][kRounds / 2] * 1e6);
    }
    std::printf("  %.2f times\n", times[1][kRounds / 2] / times[0][kRounds / 2]);
  }

 private:
  sennit_status call(const Case& what, sennit_comm comm) {
    const size_t count = input_.size() / (what.type == SENNIT_FLOAT32 ? 4 : 2);
    if (std::strcmp(what.collective, "all_reduce") == 0) {
      return sennit_all_reduce(input_.data(), output_.data(), count, what.type, SENNIT_SUM, comm, SENNIT_BLOCKING);
    }
    if (std::strcmp(what.collective, "reduce") == 0) {
      return sennit_reduce(input_.data(), output_.data(), count, what.type, SENNIT_SUM, 0, comm, SENNIT_BLOCKING);
    }
    return sennit_reduce_scatter(input_.data(), output_.data(), count / size_, what.type, SENNIT_SUM, comm,
                                 SENNIT_BLOCKING);
  }

  // Of the slowest rank, for one call.
  double time_calls(const Case& what, sennit_comm comm, int calls) {
    check(sennit_barrier(world_, SENNIT_BLOCKING));
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) check(call(what, comm));
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
    check(sennit_all_reduce(&seconds, &seconds, 1, SENNIT_FLOAT64, SENNIT_MAX, world_, SENNIT_BLOCKING));
    return seconds;
  }

  sennit_comm world_ = nullptr;
  std::array<sennit_comm, 2> contenders_{};  // the default one first
  int rank_ = 0;
  int size_ = 0;
  std::vector<char> input_, output_;
};

}  // namespace

int main(int count, char** arguments) {
  Race race;
  for (const Case& what : {Case{"all_reduce", SENNIT_FLOAT32}, Case{"reduce_scatter", SENNIT_FLOAT32},
                           Case{"reduce", SENNIT_FLOAT32}, Case{"all_reduce", SENNIT_BFLOAT16}}) {
    for (int i = 1; i < count; ++i) race.run(what, std::strtoull(arguments[i], nullptr, 10));
  }
}
