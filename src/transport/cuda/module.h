// Loads libsennit_cuda.so, and owns what is taken from it.
#pragma once

#include <functional>
#include <memory>

#include "base/descriptor.h"
#include "protocol/gpu/driver.h"

namespace sennit::gpu {

// Throws SENNIT_ERROR_UNSUPPORTED if the module or the CUDA runtime is missing.
Driver& driver();
// The device whose memory this is, or -1. It loads nothing into a process that has not loaded CUDA itself.
int device_holding(const void* pointer);

// For all that the library does with a device, also its owners' destructors.
class OnDevice {
 public:
  explicit OnDevice(int device) : device_(device), visit_(driver().enter(device)) {}
  ~OnDevice() { driver().leave(device_, visit_); }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  int device_;
  Driver::Visit visit_;
};

template <auto release>
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    (driver().*release)(handle);
  }
};
using DeviceMemory = std::unique_ptr<void, Release<&Driver::free>>;
using OpenedMemory = std::unique_ptr<void, Release<&Driver::close>>;
using OwnedStream = std::unique_ptr<StreamHandle, Release<&Driver::destroy_stream>>;
using OwnedEvent = std::unique_ptr<EventHandle, Release<&Driver::destroy_event>>;

// Decides where fresh memory will lie, before it is touched.
using Placer = std::function<void(std::byte* start, size_t bytes)>;

// Host memory that the GPU can reach. It is the library's own mapping, so it outlives the CUDA runtime at exit.
class PinnedMemory {
 public:
  PinnedMemory() = default;
  // Zeroed.
  explicit PinnedMemory(size_t bytes, const Placer& place = {});
  PinnedMemory(const Descriptor& file, size_t offset, size_t bytes, const Placer& place = {});

  std::byte* on_host() const { return mapping_.data(); }
  uint64_t on_device() const { return on_device_; }
  size_t size() const { return mapping_.size(); }

 private:
  Mapping mapping_;
  uint64_t on_device_ = 0;
  std::unique_ptr<void, Release<&Driver::unpin>> pin_;
};

}  // namespace sennit::gpu
