// Where a rank's buffers live and its calls run. Checked calls touch neither except through this interface, so that
// they can test any executor.
#pragma once

#include <cstddef>
#include <memory>

#include "sennit/sennit.h"

namespace sennit::test {

enum class Memory { kPlain, kRegistrable };

class Device {
 public:
  static constexpr int kStreams = 3;

  virtual ~Device() = default;

  // Aligned for any element. The test must not dereference it.
  virtual std::shared_ptr<std::byte> allocate(size_t bytes, Memory kind) = 0;
  virtual void upload(std::byte* to, const std::byte* from, size_t bytes) = 0;
  virtual void download(std::byte* to, const std::byte* from, size_t bytes) = 0;

  virtual sennit_stream stream(int index) = 0;
  // Waits for all streams, and returns the first failure.
  virtual sennit_status synchronize() = 0;

  // For a device whose streams do not report failures, so that synchronize() asks these communicators.
  virtual void watch(sennit_comm) {}
  virtual void unwatch(sennit_comm) {}
  // Whether peers can read its registered memory in place.
  virtual bool shares_windows() const { return true; }
};

// The test program's platform defines it: host_device.cc, where stream 0 is SENNIT_BLOCKING and the others are host
// streams, or tests/cuda.
std::unique_ptr<Device> make_device();

}  // namespace sennit::test
