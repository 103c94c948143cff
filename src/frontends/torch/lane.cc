#include "lane.h"

#include <pthread.h>

#include <algorithm>

namespace sennit::pytorch {

HostWork::HostWork(int rank, const Operation& operation, std::weak_ptr<Lane> lane, std::chrono::milliseconds limit)
    : Work(rank, operation.type(), operation.title()),
      results_(operation.results()),
      future_(c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors())),
      lane_(std::move(lane)),
      limit_(limit) {}

void HostWork::complete(const std::exception_ptr& failure) {
  if (failure) {
    future_->setError(failure);
  } else {
    future_->markCompleted(results_);
  }
  finish(failure);
}

bool HostWork::wait(std::chrono::milliseconds timeout) {
  if (timeout.count() <= 0) timeout = std::max(limit_, kNoTimeout);
  if (const auto lane = lane_.lock(); lane != nullptr && timeout == kNoTimeout) lane->help(*this);
  return Work::wait(timeout);
}

Lane::Lane(Meeting meeting, std::shared_ptr<const Lane> parent) : parent_(std::move(parent)), rank_(meeting.rank) {
  if (parent_ == nullptr) {
    comm_.form(meeting);
  } else {
    meeting_ = std::move(meeting);
  }
}

c10::intrusive_ptr<HostWork> Lane::submit(Operation operation, bool asynchronous, std::chrono::milliseconds limit) {
  auto work = c10::make_intrusive<HostWork>(rank_, operation, weak_from_this(), limit);
  std::unique_lock lock(mutex_);
  if (released_) fail("sennit: the process group was destroyed or aborted. Make a new one.");
  if (!asynchronous && limit.count() <= 0 && !is_running() && queue_.empty()) {
    run({std::move(operation), work}, lock);
    return work;
  }
  enqueue({std::move(operation), work}, lock);
  help_if_in_callback(*work);
  if (!asynchronous) work->wait(kNoTimeout);
  return work;
}

void Lane::post(Operation operation, std::function<void(c10::ivalue::Future&)> on_end) {
  auto work = c10::make_intrusive<HostWork>(rank_, operation, weak_from_this(), kNoTimeout);
  work->getFuture()->addCallback(std::move(on_end));
  std::unique_lock lock(mutex_);
  if (released_) fail("sennit: the process group was destroyed or aborted. Make a new one.");
  enqueue({std::move(operation), work}, lock);
}

// Unlocks.
void Lane::enqueue(Job job, std::unique_lock<std::mutex>& lock) {
  if (!has_thread_) std::thread([self = shared_from_this()] { self->serve(); }).detach();
  has_thread_ = true;
  queue_.push_back(std::move(job));
  lock.unlock();
  has_work_.notify_one();
}

void Lane::help_if_in_callback(HostWork& work) {
  std::unique_lock lock(mutex_);
  if (runner_ != std::this_thread::get_id()) return;
  lock.unlock();
  help(work);
}

void Lane::help(HostWork& work) {
  std::unique_lock lock(mutex_);
  const bool is_callback = runner_ == std::this_thread::get_id();
  const auto held = std::ranges::find_if(held_, [&](const Job& job) { return job.work.get() == &work; });
  if (is_callback && held != held_.end()) return complete_held(held, lock);
  while ((is_callback || !is_running()) && !queue_.empty() && !work.isCompleted()) run_next(lock, &work);
}

void Lane::complete_held(const std::deque<Job>::iterator& held, std::unique_lock<std::mutex>& lock) {
  {
    const Job job = std::move(*held);
    held_.erase(held);
    lock.unlock();
    job.work->complete(job.failure);
  }
  lock.lock();
}

void Lane::serve() {
  pthread_setname_np(pthread_self(), "sennit-torch");
  std::unique_lock lock(mutex_);
  for (;;) {
    has_work_.wait(lock, [&] { return queue_.empty() ? released_ : !is_running(); });
    if (queue_.empty()) return;
    run_next(lock);
  }
}

void Lane::run_next(std::unique_lock<std::mutex>& lock, const HostWork* awaited) {
  Job job = std::move(queue_.front());
  queue_.pop_front();
  run(std::move(job), lock, awaited);
}

void Lane::run(Job job, std::unique_lock<std::mutex>& lock, const HostWork* awaited) {
  const std::thread::id outer = std::exchange(runner_, std::this_thread::get_id());
  const bool is_nested = outer == runner_;
  in_call_ = true;
  lock.unlock();
  {
    Job own = std::move(job);  // freeing a tensor may need the GIL, and so must not happen under the lock
    std::exception_ptr failure = failure_to_form_;
    try {
      if (meeting_) comm_.form(*meeting_, &parent_->comm());
      meeting_.reset();
      if (!failure) own.operation.run(comm_.get(), SENNIT_BLOCKING);
    } catch (...) {
      failure = std::current_exception();
      if (std::exchange(meeting_, std::nullopt)) failure_to_form_ = failure;
    }
    lock.lock();
    in_call_ = false;
    if (is_nested && parent_ == nullptr && own.work.get() != awaited) {
      own.failure = failure;
      held_.push_back(std::move(own));
      return;
    }
    lock.unlock();
    own.work->complete(failure);
  }
  lock.lock();
  while (!is_nested && !held_.empty()) complete_held(held_.begin(), lock);
  runner_ = outer;
  if (!queue_.empty() || released_) has_work_.notify_one();
  if (released_) is_idle_.notify_all();
}

void Lane::interrupt_if_busy() {
  const std::lock_guard lock(mutex_);
  if (in_call_ || !queue_.empty()) comm_.interrupt();
}

void Lane::release() {
  const std::lock_guard lock(mutex_);
  released_ = true;
  has_work_.notify_one();
}

void Lane::close() {
  release();
  std::unique_lock lock(mutex_);
  if (runner_ == std::this_thread::get_id()) return;  // from a callback; the last owner frees the communicator
  is_idle_.wait(lock, [&] { return !is_running() && queue_.empty(); });
  comm_.free();
}

}  // namespace sennit::pytorch
