// The host kernels beside memcpy, on one core. Names end in instruction set/sources/destinations/bytes of one array,
// and the rate counts one array. Select with --benchmark_filter, for example 'memcpy|^sum/float32/avx2/2/1/'.
#include <benchmark/benchmark.h>

#include <cstring>
#include <string>
#include <vector>

#include "kernels/host/arithmetic.h"

namespace sennit {
namespace {

constexpr size_t kPageBytes = 4096;
const std::vector<int64_t> kAllSizes = {8, 56, 128, 504, 2 << 10, 8 << 10, 128 << 10, 2 << 20, 64 << 20};
const std::vector<int64_t> kCachedSizes = {8, 504, 2 << 10, 128 << 10};
const std::vector<int64_t> kUncachedSizes = {2 << 20, 64 << 20};
const std::vector<int64_t> kL1Size = {8 << 10};

struct Shape {
  uint32_t sources;
  uint32_t destinations;
  bool in_place = false;  // the first destination is the first source
  bool streaming = false;
};

// Arrays that start 16 bytes into a page, as large ones from malloc do.
class Arrays {
 public:
  Arrays(size_t count, size_t bytes, std::byte fill) {
    const size_t stride = (bytes / kPageBytes + 2) * kPageBytes;
    storage_.assign(count * stride + kPageBytes, fill);
    std::byte* const page = storage_.data() + -reinterpret_cast<uintptr_t>(storage_.data()) % kPageBytes;
    for (size_t i = 0; i < count; ++i) addresses_.push_back(page + i * stride + 16);
  }

  std::byte** addresses() { return addresses_.data(); }

 private:
  std::vector<std::byte> storage_;
  std::vector<std::byte*> addresses_;
};

template <class Call>
void measure(benchmark::State& state, Shape shape, Call call) {
  const auto bytes = static_cast<size_t>(state.range(0));
  // This byte, repeated, is a normal number in every float type, and so is its square.
  Arrays arrays(shape.sources + shape.destinations, bytes, std::byte{0x3c});
  std::vector<std::byte*> destinations(arrays.addresses() + shape.sources,
                                       arrays.addresses() + shape.sources + shape.destinations);
  if (shape.in_place) destinations[0] = arrays.addresses()[0];
  const host::Operands operands{arrays.addresses(), destinations.data(), shape.sources, shape.destinations, bytes,
                                shape.sources,      shape.streaming};
  for ([[maybe_unused]] auto iteration : state) {
    call(operands);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}

template <class Call>
void add(const std::string& what, Shape shape, const std::vector<int64_t>& sizes, Call call) {
  const std::string name = what + "/" + std::to_string(shape.sources) + "/" + std::to_string(shape.destinations);
  benchmark::RegisterBenchmark(name.c_str(), measure<Call>, shape, call)->ArgsProduct({sizes});
}

std::string name(const char* action, Type type, const host::Kernels& kernels) {
  return std::string(action) + "/" + name_of(type) + "/" + kernels.instruction_set;
}

void add_copies(const host::Kernels& kernels) {
  const std::string set = kernels.instruction_set;
  for (uint32_t destinations : {1, 2}) add("copy/" + set, {1, destinations}, kAllSizes, kernels.copy);
  add("copy/" + set, {1, 7}, kCachedSizes, kernels.copy);
  add("copy_streaming/" + set, {.sources = 1, .destinations = 1, .streaming = true}, kUncachedSizes, kernels.copy);
}

void add_shapes_of_a_sum(const host::Kernels& kernels, Type type) {
  const host::Kernel sum = kernels.fold[static_cast<int>(type)][static_cast<int>(Op::kSum)];
  for (uint32_t destinations : {1, 2}) {
    add(name("sum", type, kernels), {2, destinations}, kAllSizes, sum);
    add(name("sum_in_place", type, kernels), {.sources = 2, .destinations = destinations, .in_place = true}, kAllSizes,
        sum);
  }
  add(name("sum_streaming", type, kernels), {.sources = 2, .destinations = 1, .streaming = true}, kUncachedSizes, sum);
  for (uint32_t sources : {3, 4, 8, 64}) add(name("sum", type, kernels), {sources, 1}, kCachedSizes, sum);
}

void add_operations(const host::Kernels& kernels, Type type) {
  for (Op op : {Op::kSum, Op::kProd, Op::kMax, Op::kAvg}) {
    if (type == Type::kFloat32 && op == Op::kSum) continue;  // measured in every shape
    add(name(name_of(op), type, kernels), {2, 1}, kL1Size, kernels.fold[static_cast<int>(type)][static_cast<int>(op)]);
  }
  add(name("scale", type, kernels), {1, 1}, kL1Size,
      [scale = kernels.scale[static_cast<int>(type)]](const host::Operands& job) {
        scale(job.sources[0], job.destinations[0], job.bytes, job.sources[0]);
      });
}

void add_all() {
  add("memcpy", {1, 1}, kAllSizes,
      [](const host::Operands& job) { std::memcpy(job.destinations[0], job.sources[0], job.bytes); });
  for (const host::Kernels* kernels : host::supported_kernels()) {
    add_copies(*kernels);
    add_shapes_of_a_sum(*kernels, Type::kFloat32);
    for (int type = 0; type < kTypeCount; ++type) add_operations(*kernels, static_cast<Type>(type));
  }
}

}  // namespace
}  // namespace sennit

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  sennit::add_all();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
