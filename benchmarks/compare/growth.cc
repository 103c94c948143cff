// What a job costs as it grows. Under mpirun, each rank prints a line of NAME=NUMBER pairs.
//
//   growth start mpi|sennit      init and a first all-reduce; memory, descriptors and a warm all-reduce after it
//   growth message BYTES         one large all-reduce, and the memory that it takes beyond its buffers
//   growth lifetime              what 1,000 communicators leave behind, and the CPU that an idle one takes
#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#include "sennit/sennit.h"

namespace {

using Sum = std::function<void(std::vector<float>&)>;

void require(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw std::runtime_error(sennit_last_error());
}

// The processes of a machine share this clock.
double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// Pages that several processes share count in part.
double memory_bytes() {
  std::ifstream file("/proc/self/smaps_rollup");
  double kibibytes = 0;
  for (std::string word; file >> word && word != "Pss:";) {
  }
  file >> kibibytes;
  return kibibytes * 1024;
}

double entries_in(const char* folder) {
  return static_cast<double>(std::distance(std::filesystem::directory_iterator(folder), {}));
}

void print(const char* name, double number) { std::printf("%s=%.17g ", name, number); }

Sum sum_over(sennit_comm comm) {
  return [comm](std::vector<float>& data) {
    require(
        sennit_all_reduce(data.data(), data.data(), data.size(), SENNIT_FLOAT32, SENNIT_SUM, comm, SENNIT_BLOCKING));
  };
}

double median_seconds(const Sum& sum, std::vector<float>& data, int ranks, int calls) {
  std::vector<double> seconds;
  std::vector<float> meeting(1);
  for (int call = 0; call < calls; ++call) {
    std::ranges::fill(data, 1);
    sum(meeting);
    const double start = now();
    sum(data);
    seconds.push_back(now() - start);
    sum(meeting);
    if (std::ranges::count(data, ranks) != std::ssize(data)) throw std::runtime_error("a wrong sum");
  }
  std::ranges::sort(seconds);
  return seconds[calls / 2];
}

// Requires that init has just returned.
void report_start(const Sum& sum, int ranks) {
  std::vector<float> small(2), large((1 << 20) / sizeof(float));
  sum(small);
  print("ready", now());
  // For some tenths of a second, and in parts, so that the other ranks' starts weigh little.
  const int calls = std::max(5, 8000 / ranks / std::max(1, ranks / 32));
  std::vector<double> seconds;
  for (int part = 0; part < 9; ++part) {
    const double start = now();
    for (int call = 0; call < calls; ++call) sum(small);
    seconds.push_back((now() - start) / calls);
  }
  std::ranges::sort(seconds);
  print("small", seconds[seconds.size() / 2]);
  print("large", median_seconds(sum, large, ranks, 5));
  print("memory", memory_bytes());
  print("descriptors", entries_in("/proc/self/fd"));
  sum(small);
}

void start_mpi() {
  int ranks = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  report_start(
      [](std::vector<float>& data) {
        MPI_Allreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      },
      ranks);
  MPI_Finalize();
}

void report_message(sennit_comm comm, int ranks, size_t bytes) {
  std::vector<float> data(bytes / sizeof(float), 1);
  const double before = memory_bytes();
  print("seconds", median_seconds(sum_over(comm), data, ranks, 5));
  print("memory", memory_bytes() - before);
  require(sennit_barrier(comm, SENNIT_BLOCKING));
}

void report_lifetime(sennit_comm comm) {
  const auto make_and_destroy = [&](int count) {
    std::vector<float> data(1024);
    for (int i = 0; i < count; ++i) {
      sennit_comm child = nullptr;
      require(sennit_comm_split(comm, 0, 0, &child, nullptr));
      sum_over(child)(data);
      require(sennit_comm_destroy(child));
    }
  };
  const auto holdings = [] {
    std::ifstream maps("/proc/self/maps");
    return std::vector<double>{static_cast<double>(std::count(std::istreambuf_iterator<char>(maps), {}, '\n')),
                               entries_in("/proc/self/fd"), entries_in("/proc/self/task"),
                               static_cast<double>(mallinfo2().uordblks)};
  };
  make_and_destroy(100);  // until the allocator's caches are full
  const std::vector<double> before = holdings();
  make_and_destroy(1000);
  const std::vector<double> after = holdings();
  for (size_t i = 0; const char* name : {"mappings", "descriptors", "threads", "heap"}) {
    print(name, after[i] - before[i]);
    ++i;
  }
  constexpr int kIdleSeconds = 5;
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(kIdleSeconds));
  print("idle", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kIdleSeconds);
}

void run_sennit(const std::vector<std::string>& arguments) {
  sennit_comm comm = nullptr;
  int ranks = 0;
  require(sennit_comm_init_env(&comm, nullptr));
  require(sennit_comm_size(comm, &ranks));
  if (arguments.at(0) == "start") report_start(sum_over(comm), ranks);
  if (arguments.at(0) == "message") report_message(comm, ranks, std::stoul(arguments.at(1)));
  if (arguments.at(0) == "lifetime") report_lifetime(comm);
  require(sennit_comm_destroy(comm));
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  static char line[1024];  // printed at once, or the ranks' lines would mix
  std::setvbuf(stdout, line, _IOFBF, sizeof line);
  print("begun", now());
  if (arguments == std::vector<std::string>{"start", "mpi"}) {
    start_mpi();
  } else {
    run_sennit(arguments);
  }
  std::puts("");
} catch (const std::exception& error) {
  std::fprintf(stderr, "growth: %s\n", error.what());
  return 1;
}
