// Sennit's all-reduce against what the GPU can do, and against NCCL. docs/gpu-check.md has the method.
// It prints Markdown for that check's report, which picks out the lines that begin with "Goal".
#include <fmt/core.h>

#include <cstdio>
#include <fstream>

#include "goal.h"
#include "installed_nccl.h"
#include "race.h"
#include "units.h"

namespace sennit::benchmark {

const void* empty_kernel();

namespace {

using command::format_bytes;

constexpr const char* kUsage =
    "Usage: gpu_benchmark gpus\n"
    "       gpu_benchmark one-gpu eager|graph JSON_FILE\n"
    "       gpu_benchmark nccl eager|graph JSON_FILE [NCCL_LIBRARY]\n";
constexpr int kExitUnavailable = 77;

constexpr size_t kKiB = 1024, kMiB = kKiB * kKiB;
// Between these, a call is bound neither by its launch nor by memory, and has no goal. Large ones exceed the caches.
constexpr size_t kSmallUpTo = 4 * kKiB, kLargeFrom = 64 * kMiB;
constexpr size_t kLargestSimulated = 64 * kKiB;

void print_line(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);  // a timeout must not lose the rows so far
}

int count_gpus() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess && count > 0) return count;
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) throw Unavailable("no NVIDIA driver was found");
  throw Unavailable(cudaGetErrorString(result == cudaSuccess ? cudaErrorNoDevice : result));
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  return properties;
}

bool is_simulated() { return std::string(properties_of(0).name).find("simulator") != std::string::npos; }

void describe_gpus() {
  const int gpus = count_gpus();
  int driver = 0;
  int runtime = 0;
  check(cudaDriverGetVersion(&driver));
  check(cudaRuntimeGetVersion(&runtime));
  const int version = sennit_version();
  print_line(fmt::format("- Runs on: {}", is_simulated() ? "simulator" : "hardware"));
  print_line(fmt::format("- Sennit {}.{}.{}, CUDA runtime {}.{}, driver for CUDA {}.{}", version / 10000,
                         version / 100 % 100, version % 100, runtime / 1000, runtime % 1000 / 10, driver / 1000,
                         driver % 1000 / 10));
  for (int device = 0; device < gpus; ++device) {
    const cudaDeviceProp gpu = properties_of(device);
    int peers = 0;
    for (int peer = 0; peer < gpus; ++peer) {
      int reaches = 0;
      if (peer != device) check(cudaDeviceCanAccessPeer(&reaches, device, peer));
      peers += reaches;
    }
    print_line(fmt::format("- GPU {}: {}, sm_{}{}, {} multiprocessors, {}, peer access to {} of {}", device, gpu.name,
                           gpu.major, gpu.minor, gpu.multiProcessorCount, format_bytes(gpu.totalGlobalMem), peers,
                           gpus - 1));
  }
}

// The raw figures of one comparison. The file is whole after each race.
class Record {
 public:
  Record(std::string path, const Method& method)
      : path_(std::move(path)),
        json_(fmt::format(R"({{"simulated": {}, "in_graph": {}, "races": [)", method.simulated, method.in_graph)) {}

  // Returns the race's wrong elements.
  size_t add(const Race& race) {
    json_ += (json_.ends_with('[') ? "\n" : ",\n") + json_of(race);
    if (!(std::ofstream(path_) << json_ << "\n]}\n" << std::flush)) throw std::runtime_error("cannot write " + path_);
    size_t wrong = 0;
    for (const Timing& timing : race.timings) wrong += timing.wrong;
    wrong_ += wrong;
    return wrong;
  }
  void require_right() const {
    if (wrong_ > 0) throw std::runtime_error(fmt::format("{} elements were wrong", wrong_));
  }

 private:
  std::string path_;
  std::string json_;
  size_t wrong_ = 0;
};

std::string excuse_for(const Method& method) { return method.simulated ? "the GPU is simulated" : ""; }

void compare_on_one_gpu(const Method& method, Record& record) {
  const std::vector<size_t> sizes =
      method.simulated ? std::vector<size_t>{8, kLargestSimulated}
                       : std::vector<size_t>{8, 256, 4 * kKiB, 64 * kKiB, kMiB, 8 * kMiB, 64 * kMiB, 256 * kMiB};
  Goal small(2, excuse_for(method));
  Goal large(1.2, excuse_for(method));
  print_line(
      "| Ranks | Size | All-reduce (µs) | Empty launch (µs) | Copy (µs) | Over launch | Over copy | Wrong | Goal |");
  print_line("|--:|--:|--:|--:|--:|--:|--:|--:|---|");
  for (const int ranks : {2, 4, 8}) {
    const size_t largest = largest_that_fits(sizes, 1, ranks);
    Rig rig(1, ranks, largest);
    const Rig::Gpu& gpu = rig.gpus()[0];
    for (const size_t bytes : sizes) {
      if (bytes > largest) break;
      const auto launch = [&] { check(cudaLaunchKernel(empty_kernel(), dim3(1), dim3(32), nullptr, 0, gpu.stream)); };
      // The least traffic that a sum can have: each input read once, and each output written once.
      const auto copy = [&] {
        check(cudaMemcpyAsync(gpu.outputs, gpu.inputs, ranks * bytes, cudaMemcpyDeviceToDevice, gpu.stream));
      };
      const Race race = run_race(
          rig, bytes, method,
          {{"sennit", [&] { rig.all_reduce(); }, true}, {"empty_launch", launch, false}, {"copy", copy, false}});
      const double sum_us = race.timings[0].median_us;
      const double launch_us = race.timings[1].median_us;
      const double copy_us = race.timings[2].median_us;
      const std::string where = fmt::format("{} on {} ranks", format_bytes(bytes), ranks);
      const char* verdict = "";
      if (bytes <= kSmallUpTo) verdict = small.record(sum_us / launch_us, where);
      if (bytes >= (method.simulated ? kLargestSimulated : kLargeFrom)) verdict = large.record(sum_us / copy_us, where);
      print_line(fmt::format("| {} | {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {} | {} |", ranks,
                             format_bytes(bytes), sum_us, launch_us, copy_us, sum_us / launch_us, sum_us / copy_us,
                             record.add(race), verdict));
    }
  }
  record.require_right();
  print_line(fmt::format("Goal small: {}\nGoal large: {}", small.verdict(), large.verdict()));
}

void compare_with_nccl(const Method& method, Record& record, const std::string& library) {
  const int gpus = count_gpus();
  if (gpus < 2) throw Unavailable("there is only one GPU");
  Nccl nccl(library);
  std::vector<size_t> sizes{8, kLargestSimulated};
  if (!method.simulated) {
    for (sizes = {8}; sizes.back() < 512 * kMiB;) sizes.push_back(2 * sizes.back());
  }
  const size_t largest = largest_that_fits(sizes, gpus, 1);
  Rig rig(gpus, 1, largest);
  nccl.connect(gpus);

  Goal ahead(1, nccl.is_stand_in() ? "NCCL was a stand-in" : excuse_for(method));
  print_line(fmt::format("{} GPUs, beside {}.\n", gpus, nccl.description()));
  print_line(fmt::format("| Size | Sennit (µs) | {0} (µs) | Over {0} | Sennit's bus GB/s | Wrong | Goal |",
                         nccl.is_stand_in() ? "Stand-in" : "NCCL"));
  print_line("|--:|--:|--:|--:|--:|--:|---|");
  for (const size_t bytes : sizes) {
    if (bytes > largest) break;
    const Race race = run_race(rig, bytes, method,
                               {{"sennit", [&] { rig.all_reduce(); }, true},
                                {nccl.is_stand_in() ? "stand_in" : "nccl", [&] { nccl.all_reduce(rig); }, true}});
    const double own_us = race.timings[0].median_us;
    const double their_us = race.timings[1].median_us;
    const double bus_gbps = static_cast<double>(bytes) * 2 * (gpus - 1) / gpus / own_us / 1000;
    print_line(fmt::format("| {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {} | {} |", format_bytes(bytes), own_us,
                           their_us, own_us / their_us, bus_gbps, record.add(race),
                           ahead.record(own_us / their_us, format_bytes(bytes))));
  }
  record.require_right();
  print_line(fmt::format("Goal nccl: {}", ahead.verdict()));
}

// False if the arguments make no sense.
bool run(const std::vector<std::string>& arguments) {
  if (arguments == std::vector<std::string>{"gpus"}) {
    describe_gpus();
    return true;
  }
  if (arguments.size() < 3 || (arguments[1] != "eager" && arguments[1] != "graph")) return false;
  const bool with_nccl = arguments[0] == "nccl";
  if ((!with_nccl && arguments[0] != "one-gpu") || arguments.size() > (with_nccl ? 4 : 3)) return false;

  count_gpus();
  const Method method{arguments[1] == "graph", is_simulated()};
  if (method.simulated) print_line("SIMULATED: these are not a GPU's times.\n");
  Record record(arguments[2], method);
  if (with_nccl) {
    compare_with_nccl(method, record, arguments.size() > 3 ? arguments[3] : "libnccl.so.2");
  } else {
    compare_on_one_gpu(method, record);
  }
  return true;
}

}  // namespace
}  // namespace sennit::benchmark

int main(int argc, char** argv) {
  using namespace sennit::benchmark;
  try {
    if (run({argv + 1, argv + argc})) return 0;
    std::fputs(kUsage, stderr);
    return 2;
  } catch (const Unavailable& reason) {
    std::fprintf(stderr, "%s\n", reason.what());
    return kExitUnavailable;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpu_benchmark: %s\n", error.what());
    return 1;
  }
}
