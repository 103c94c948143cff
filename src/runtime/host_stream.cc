#include "runtime/host_stream.h"

#include "runtime/boundary.h"

namespace sennit {

HostStream* HostStream::create() {
  const auto stream = std::make_shared<HostStream>();
  stream->thread_ = start_thread("sennit-stream", [raw = stream.get()] { raw->serve(); });
  stream->self_ = stream;
  return stream.get();
}

HostStream& HostStream::from(sennit_host_stream handle) {
  if (handle == nullptr) fail(SENNIT_ERROR_INVALID_ARGUMENT, "the host stream is null. Create one first.");
  auto& stream = *static_cast<HostStream*>(handle);
  if (stream.is_inherited()) {
    fail(SENNIT_ERROR_INVALID_USAGE,
         "the host stream was made before a fork, and belongs to the parent process. Create a new one in the child.");
  }
  return stream;
}

void HostStream::Mark::await() const {
  std::unique_lock lock(stream->mutex_);
  stream->work_finished_.wait(lock, [&] { return stream->finished_ >= position; });
}

HostStream::Slip HostStream::take_slip() {
  const std::lock_guard lock(mutex_);
  if (closing_) fail(SENNIT_ERROR_INVALID_USAGE, "the host stream was destroyed. End the group that uses it first.");
  Slip slip;
  if (spares_.empty()) spares_.emplace_back();
  slip.splice(slip.end(), spares_, spares_.begin());
  return slip;
}

HostStream::Mark HostStream::submit(Slip slip) {
  const std::lock_guard lock(mutex_);
  queue_.splice(queue_.end(), slip);
  work_arrived_.notify_one();
  return {shared_from_this(), ++submitted_};
}

HostStream::Mark HostStream::mark() {
  const std::lock_guard lock(mutex_);
  return {shared_from_this(), submitted_};
}

void HostStream::require_other_thread() const {
  if (std::this_thread::get_id() == thread_.get_id()) {
    fail(SENNIT_ERROR_INVALID_USAGE, "a callback cannot wait for its own stream. Do that on another thread.");
  }
}

void HostStream::synchronize() {
  require_other_thread();
  const Mark end = mark();  // which also keeps the stream alive
  end.await();
  const std::lock_guard lock(mutex_);
  if (const auto failure = std::exchange(failure_, std::nullopt)) throw Error(*failure);
}

bool HostStream::query() {
  const std::lock_guard lock(mutex_);
  if (finished_ != submitted_) return false;
  if (failure_) throw Error(*failure_);
  return true;
}

void HostStream::close() {
  require_other_thread();
  {
    std::unique_lock lock(mutex_);
    work_finished_.wait(lock, [&] { return finished_ == submitted_; });
    closing_ = true;
    work_arrived_.notify_one();
  }
  thread_.join();
  const auto last_share = std::move(self_);
  if (failure_) throw Error(*failure_);
}

void HostStream::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    work_arrived_.wait(lock, [&] { return !queue_.empty() || closing_; });
    if (queue_.empty()) return;
    Work& work = queue_.front();
    lock.unlock();
    perform(work);
    lock.lock();
    spares_.splice(spares_.begin(), queue_, queue_.begin());
    ++finished_;
    work_finished_.notify_all();
  }
}

void HostStream::perform(Work& work) {
  std::optional<Error> failure;
  try {
    for (const Mark& mark : work.after) mark.await();
    failure = work.batch.run(false);
    if (work.callback != nullptr) {
      std::unique_lock lock(mutex_);
      const sennit_status status = failure_ ? report(nullptr, *failure_) : SENNIT_SUCCESS;
      lock.unlock();
      work.callback(status, work.user_data);
    }
  } catch (...) {
    failure = current_error();
  }
  work.after.clear();
  work.batch.clear();
  work.callback = nullptr;
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = failure;
}

}  // namespace sennit
