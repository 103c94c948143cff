// Arrays of int32 on a GPU, for tests that are about something other than the data.
#pragma once

#include "cuda/support/gpu.h"
#include "support/ints.h"

namespace sennit::test {

class GpuInts {
 public:
  GpuInts(Gpu& gpu, const Ints& values)
      : count(values.size()), gpu_(gpu), memory_(gpu.allocate(bytes(), Memory::kPlain)) {
    write(values);
  }
  GpuInts(Gpu& gpu, size_t elements, int32_t value) : GpuInts(gpu, ints(elements, value)) {}

  const size_t count;
  size_t bytes() const { return count * sizeof(int32_t); }
  int32_t* data() const { return reinterpret_cast<int32_t*>(memory_.get()); }

  // These wait for the GPU's stream 0.
  void write(const Ints& values) const {
    gpu_.upload(memory_.get(), reinterpret_cast<const std::byte*>(values.data()), bytes());
  }
  void fill(int32_t value) const { write(ints(count, value)); }
  Ints read() const {
    Ints values = ints(count, 0);
    gpu_.download(reinterpret_cast<std::byte*>(values.data()), memory_.get(), bytes());
    return values;
  }
  testing::AssertionResult holds(int32_t value) const {
    const Ints values = read();
    if (all_are(values, value)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "not all are " << value << ": " << testing::PrintToString(values);
  }

 private:
  Gpu& gpu_;
  std::shared_ptr<std::byte> memory_;
};

inline sennit_status sum(const GpuInts& input, const GpuInts& output, sennit_comm comm, sennit_stream stream) {
  return sennit_all_reduce(input.data(), output.data(), input.count, SENNIT_INT32, SENNIT_SUM, comm, stream);
}
inline sennit_status sum(const GpuInts& data, sennit_comm comm, sennit_stream stream) {
  return sum(data, data, comm, stream);
}

}  // namespace sennit::test
