// One rank's communicator, with a device and a registered window to take buffers from.
#pragma once

#include <cstddef>
#include <memory>

#include "support/device.h"
#include "support/handles.h"

namespace sennit::test {

class Endpoint {
 public:
  // Collective, unless `window_bytes` is 0 on all ranks.
  Endpoint(Comm communicator, Device& rank_device, size_t window_bytes = size_t{512} << 10);
  Endpoint(const Endpoint&) = delete;
  ~Endpoint();

  const Comm comm;
  const int rank;
  const int size;
  Device& device;

  // The window's space is reused once all the buffers taken from it are gone.
  std::shared_ptr<std::byte> allocate(size_t bytes, bool registered);

 private:
  size_t window_bytes_;
  std::shared_ptr<std::byte> window_memory_;
  sennit_window window_ = nullptr;
  size_t window_used_ = 0;
};

}  // namespace sennit::test
