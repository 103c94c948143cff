// GPU work. It goes through c10's device-neutral streams and events, so building it needs no CUDA toolkit.
#pragma once

#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <memory>

#include "comm.h"
#include "operation.h"
#include "stream_order.h"

namespace sennit::pytorch {

// The Runtime of StreamOrder.
class TorchRuntime {
 public:
  using Stream = c10::Stream;
  using Event = c10::Event;

  explicit TorchRuntime(at::Device device) : device_(device), driver_(device.type()) {}

  Stream current() const { return driver_.getStream(device_); }
  // Of high priority, which keeps it apart from the pool of streams that programs compute on.
  Stream create_stream() const { return driver_.getStreamFromGlobalPool(device_, true); }
  static Event record(Stream stream);
  static void block(Stream stream, const Event& event) { event.block(stream); }
  void lend(const std::vector<at::Tensor>& tensors, Stream stream) const;
  static void synchronize(Stream stream) { stream.synchronize(); }

 private:
  at::Device device_;
  c10::impl::VirtualGuardImpl driver_;
};

// It has a communicator of its own, since on a shared one a GPU call would wait for the host's earlier ones.
class GpuLane : public std::enable_shared_from_this<GpuLane> {
 public:
  explicit GpuLane(const Meeting& meeting) : rank_(meeting.rank) { comm_.form(meeting); }

  c10::intrusive_ptr<c10d::Work> submit(const Operation& operation, bool asynchronous);
  // Requires a submit.
  void join(const c10::Event& end) const { order_->join(end); }
  // Waits on the host, if the GPU has been used.
  void drain();

  const Comm& comm() const { return comm_; }
  void interrupt() { comm_.interrupt(); }
  void close();

 private:
  int rank_;
  Comm comm_;
  std::mutex mutex_;  // held while the communicator is in use
  std::optional<at::Device> device_;
  std::optional<StreamOrder<TorchRuntime>> order_;
};

}  // namespace sennit::pytorch
