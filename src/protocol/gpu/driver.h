// All that the library asks of CUDA. libsennit_cuda.so implements it, so the library itself needs no CUDA to build or
// to start. Calls act on the thread's current device, and throw Error unless they say otherwise.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "protocol/gpu/work.h"

namespace sennit::gpu {

using Stream = struct StreamHandle*;
using Event = struct EventHandle*;
using IpcHandle = std::array<char, 64>;
using Uuid = std::array<char, 16>;

struct DeviceInfo {
  std::string name;
  Uuid uuid;
  uint32_t resident_blocks;  // of any of the kernels
  bool launches_cooperatively;
  std::string bus_id;  // as "0000:3b:00.0"
  int sm;              // the compute capability, as 90
};

struct PointerInfo {
  enum Kind { kPlainHost, kPinnedHost, kManaged, kDevice } kind = kPlainHost;
  int device = -1;
  uint64_t base = 0;  // these two: the allocation, where CUDA tells
  uint64_t bytes = 0;
};

struct StreamInfo {
  uint64_t id = 0;        // of the capture if there is one, else of the stream
  void* graph = nullptr;  // that is capturing
};

struct Grid {
  uint32_t x, y, threads;
  bool cooperative;
};

// `value`, or why there is none.
template <class T>
struct Attempt {
  T value{};
  const char* refusal = nullptr;
};

class Driver {
 public:
  // Throws SENNIT_ERROR_UNSUPPORTED if there is no driver or no GPU.
  virtual int device_count() = 0;
  virtual int current_device() = 0;
  // Loads the kernels too, which their first launch would otherwise wait for a spinning one to do.
  virtual DeviceInfo prepare_device(int device) = 0;
  virtual PointerInfo describe(const void* pointer) = 0;

  // Neither throws. Between them the thread is on `device`, and its calls do not disturb any thread's capture.
  struct Visit {
    int previous_device;
    int previous_capture_mode;
  };
  virtual Visit enter(int device) = 0;
  virtual void leave(int device, Visit visit) = 0;
  // For a thread of the library's own: as enter(), for good, and with the device's context current.
  virtual void stay_on(int device) = 0;

  virtual void* allocate(size_t bytes) = 0;
  // Returns the memory's address on the device.
  virtual uint64_t pin(void* memory, size_t bytes) = 0;
  virtual Attempt<IpcHandle> share(uint64_t allocation) = 0;
  // A new descriptor for whole pages of GPU memory, or -1 where the driver has none.
  virtual int export_dma_buf(void* memory, size_t bytes) = 0;
  virtual Attempt<void*> open(const IpcHandle& handle) = 0;
  virtual Attempt<bool> enable_peer(int device) = 0;
  virtual Stream create_stream() = 0;
  virtual Event create_event() = 0;
  // None of these throws. The first three may wait for all of the device's kernels.
  virtual void free(void* memory) = 0;
  virtual void unpin(void* memory) = 0;
  virtual void close(void* opened) = 0;
  virtual void destroy_stream(Stream stream) = 0;
  virtual void destroy_event(Event event) = 0;

  virtual void copy(void* to, const void* from, size_t bytes, Stream stream) = 0;
  virtual void clear(void* memory, size_t bytes, Stream stream) = 0;
  virtual void launch(Kernel kernel, const Grid& grid, const void* parameter, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;

  virtual StreamInfo describe(Stream stream) = 0;
  // Empty where CUDA does not tell. Not during a capture.
  virtual std::optional<int> device_of(Stream stream) = 0;
  // `in_graph`: a capturing stream gets a node that does so at each replay, and not an edge.
  virtual void record(Event event, Stream stream, bool in_graph) = 0;
  virtual void wait(Stream stream, Event event, bool in_graph) = 0;
  virtual bool has_happened(Event event) = 0;
  virtual void await(Event event) = 0;
  // Calls `release` once the graph and all that was made from it are gone.
  virtual void tie_to_graph(void* graph, void (*release)(void*), void* data) = 0;

 protected:
  ~Driver() = default;
};

// The module's one symbol. It returns null unless the two were built from one version.
using DriverEntry = Driver* (*)(int version);
inline constexpr const char* kDriverEntryName = "sennit_cuda_driver";

}  // namespace sennit::gpu
