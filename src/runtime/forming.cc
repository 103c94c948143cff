#include "runtime/forming.h"

#include "control/vigilance.h"

namespace sennit {
namespace {

Error cancellation() {
  return {SENNIT_ERROR_ABORTED, "the communicator was interrupted while it was forming. Free it, and create another."};
}

}  // namespace

sennit_comm Forming::start(std::function<Communicator*()> form) {
  const auto forming = std::make_shared<Forming>();
  const std::lock_guard lock(forming->mutex_);
  forming->thread_ = start_thread("sennit-setup", [raw = forming.get(), form = std::move(form)] { raw->run(form); });
  forming->self_ = forming;
  return forming.get();
}

Forming* Forming::behind(sennit_comm handle) {
  if (handle == nullptr || handle->usable_in_generation != kForming) return nullptr;
  auto* forming = static_cast<Forming*>(handle);
  return forming->generation_ == fork_generation ? forming : nullptr;
}

void Forming::run(const std::function<Communicator*()>& form) {
  Communicator* comm = nullptr;
  std::optional<Error> failure;
  try {
    const Vigilance vigilance([this] {
      if (is_cancelled_) throw cancellation();
    });
    comm = form();
  } catch (...) {
    failure = current_error();
  }
  const std::lock_guard lock(mutex_);
  if (is_cancelled_) failure = cancellation();
  if (comm != nullptr) comm->outer_handle = self_;
  if (comm != nullptr && failure) comm->interrupt("interrupted");
  if (comm != nullptr) formed_ = comm->share();
  has_ended_ = true;
  failure_ = failure;
  ended_.notify_all();
}

void Forming::settle(std::unique_lock<std::mutex>& lock) {
  ended_.wait(lock, [&] { return has_ended_; });
  if (thread_.joinable()) thread_.join();
}

bool Forming::is_in_progress() {
  const std::lock_guard lock(mutex_);
  return !has_ended_ && !is_cancelled_;
}

std::shared_ptr<Communicator> Forming::await() {
  if (const Communicator* comm = settled()) return comm->share();
  const CancellationDisabled uncancellable;
  const std::shared_ptr<Forming> share = shared_from_this();  // an abort may come meanwhile
  std::unique_lock lock(mutex_);
  settle(lock);
  if (failure_) throw Error(*failure_);
  std::shared_ptr<Communicator> comm = formed_.lock();
  if (comm == nullptr) throw cancellation();
  settled_.store(comm.get(), std::memory_order_release);
  return comm;
}

bool Forming::cancel() {
  const std::lock_guard lock(mutex_);
  if (has_ended_ && !failure_) return false;
  is_cancelled_ = true;
  return true;
}

std::shared_ptr<Communicator> Forming::release() {
  const std::shared_ptr<Forming> share = shared_from_this();
  std::unique_lock lock(mutex_);
  settle(lock);
  self_.reset();
  return formed_.lock();
}

}  // namespace sennit
