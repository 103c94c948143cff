#include "gpu.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>

#include <thread>

namespace sennit::pytorch {
namespace {

class GpuWork : public c10d::Work {
 public:
  GpuWork(int rank, const Operation& operation, std::shared_ptr<const GpuLane> lane)
      : Work(rank, operation.type(), operation.title()),
        results_(operation.results()),
        future_(c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(),
                                                         std::vector<at::Device>{operation.device()})),
        lane_(std::move(lane)) {}

  // With the call's stream current: the future takes an event from it, which its users' streams wait for.
  void queued() {
    future_->markCompleted(results_);
    finish();
  }
  void ends_at(c10::Event end) { end_ = std::move(end); }

  bool isCompleted() override { return !isSuccess() || end_->query(); }
  bool isSuccess() const override { return lane_->comm().status() == SENNIT_SUCCESS; }
  std::exception_ptr exception() const override {
    try {
      lane_->comm().throw_if_failed();
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }
  void synchronize() override {
    lane_->join(*end_);
    Work::synchronize();
  }
  // As with NCCL, it blocks the host only if it has a timeout.
  bool wait(std::chrono::milliseconds timeout) override {
    const auto start = std::chrono::steady_clock::now();
    while (timeout.count() > 0 && !isCompleted()) {
      if (std::chrono::steady_clock::now() - start > timeout) {
        fail(c10::str("sennit: timed out after ", timeout.count(), " ms waiting for a call on the GPU."));
      }
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    synchronize();
    lane_->comm().throw_if_failed();
    return true;
  }
  std::vector<at::Tensor> result() override { return results_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }

 private:
  std::vector<at::Tensor> results_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  std::shared_ptr<const GpuLane> lane_;
  std::optional<c10::Event> end_;
};

}  // namespace

c10::Event TorchRuntime::record(Stream stream) {
  Event event(stream.device_type());
  event.record(stream);
  return event;
}

void TorchRuntime::lend(const std::vector<at::Tensor>& tensors, Stream stream) const {
  for (const at::Tensor& tensor : tensors) driver_.recordDataPtrOnStream(tensor.storage().data_ptr(), stream);
}

c10::intrusive_ptr<c10d::Work> GpuLane::submit(const Operation& operation, bool asynchronous) {
  const c10::DeviceGuard on_device(operation.device());
  auto work = c10::make_intrusive<GpuWork>(rank_, operation, shared_from_this());
  const std::lock_guard lock(mutex_);
  if (!device_) {
    order_.emplace(TorchRuntime(operation.device()));
    device_ = operation.device();
  }
  TORCH_CHECK_VALUE(operation.device() == *device_, operation.title(), ": this rank's group is on ", *device_,
                    ", and the tensor on ", operation.device(), ". Use a process for each GPU.");
  work->ends_at(order_->launch(asynchronous, operation.buffers(), [&](c10::Stream stream) {
    const c10::StreamGuard on_stream(stream);  // for the copies back, and the future
    operation.run(comm_.get(), sennit_cuda_stream(stream.native_handle()));
    work->queued();
  }));
  return work;
}

void GpuLane::drain() {
  const std::lock_guard lock(mutex_);
  if (!order_) return;
  order_->drain();
  comm_.throw_if_failed();
}

void GpuLane::close() {
  const std::lock_guard lock(mutex_);
  comm_.free();
}

}  // namespace sennit::pytorch
