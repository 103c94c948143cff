#include "communicator.h"

#include <chrono>
#include <thread>
#include <unordered_map>
#include <utility>

namespace sennit::nccl {
namespace {

using namespace std::chrono_literals;

struct Handles {
  std::mutex mutex;
  std::unordered_map<const Communicator*, Communicator::Share> live;
};

// Never freed: finalisers destroy communicators at any point of the exit, and in forked children.
Handles& handles() {
  static Handles* const all = [] {
    const auto unlock = [] { handles().mutex.unlock(); };
    pthread_atfork([] { handles().mutex.lock(); }, unlock, unlock);
    return new Handles;
  }();
  return *all;
}

Communicator::Share look_up_handle(Communicator* handle, bool takes) {
  Handles& all = handles();
  const std::lock_guard lock(all.mutex);
  const auto found = all.live.find(handle);
  if (found == all.live.end()) fail(kInvalidArgument, "the communicator is null or has been freed. Pass a live one.");
  return takes ? std::move(all.live.extract(found).mapped()) : found->second;
}

// The last call's kernel may well be a moment from its end.
bool falls_idle(sennit_comm comm) {
  for (int tries = 0; tries < 100 && sennit_comm_call_status(comm) == SENNIT_SUCCESS; ++tries) {
    if (const sennit_status status = sennit_comm_query(comm); status != SENNIT_IN_PROGRESS)
      return status == SENNIT_SUCCESS;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

}  // namespace

Communicator::Share Communicator::create(int cuda_device, Options given) {
  auto comm = std::make_shared<Communicator>(cuda_device, std::move(given));
  Handles& all = handles();
  const std::lock_guard lock(all.mutex);
  all.live.emplace(comm.get(), comm);
  return comm;
}

Communicator::Share Communicator::find(Communicator* handle) { return look_up_handle(handle, false); }
Communicator::Share Communicator::take(Communicator* handle) { return look_up_handle(handle, true); }

void Communicator::forget(Communicator* handle) {
  Handles& all = handles();
  const std::lock_guard lock(all.mutex);
  all.live.erase(handle);
}

uint64_t Communicator::take_ticket() {
  const std::lock_guard lock(mutex_);
  return issued_++;
}

void Communicator::begin_job(uint64_t ticket, const Share& relative) {
  std::unique_lock lock(mutex_);
  job_ended_.wait(lock, [&] { return ended_ == ticket; });
  relative_ = relative;
}

void Communicator::end_job(std::optional<Failure> failure) {
  const std::lock_guard lock(mutex_);
  if (is_formed_ || !failure_) failure_ = std::move(failure);
  relative_.reset();
  ++ended_;
  job_ended_.notify_all();
}

void Communicator::await_jobs() {
  std::unique_lock lock(mutex_);
  job_ended_.wait(lock, [&] { return ended_ == issued_; });
}

void Communicator::form(sennit_comm comm) {
  {
    std::unique_lock lock(mutex_);
    if (is_released_) {
      lock.unlock();
      sennit_comm_abort(comm);
      fail(kInvalidUsage, "the communicator was freed before its group ended. Call ncclGroupEnd first.");
    }
    inner_ = comm;
  }
  check(sennit_comm_attach_cuda(comm, device));
  const std::lock_guard lock(mutex_);
  check(sennit_comm_rank(comm, &rank_));
  check(sennit_comm_size(comm, &size_));
  is_formed_ = true;
}

sennit_comm Communicator::await_formed() {
  await_jobs();
  return inner();
}

sennit_comm Communicator::inner() {
  const std::lock_guard lock(mutex_);
  return locked_inner();
}

sennit_comm Communicator::begin_use() {
  const std::lock_guard lock(mutex_);
  sennit_comm comm = locked_inner();
  ++uses_;
  return comm;
}

sennit_comm Communicator::locked_inner() const {
  if (is_released_) fail(kInvalidUsage, "the communicator has been freed. Create another to go on.");
  if (is_formed_) return inner_;
  if (failure_) throw Failure(*failure_);
  fail(kInvalidUsage, "the communicator has not formed yet. End the group that creates it first.");
}

Result Communicator::state() {
  const std::lock_guard lock(mutex_);
  // PyTorch keeps the first other answer of a blocking communicator for ever, and would then miss every failure.
  if (ended_ != issued_) return options.blocking && is_formed_ ? kSuccess : kInProgress;
  if (failure_) throw Failure(*failure_);
  if (!is_formed_) return kInProgress;
  // PyTorch ends the process on any error here, and a rank that is done may well exit without a destroy.
  if (phase != Phase::kRevoked && !failure_is_handled && !is_released_) check(sennit_comm_call_status(inner_));
  return kSuccess;
}

Window* Communicator::add_window(Window window) {
  const std::lock_guard lock(mutex_);
  return &windows_.emplace_back(window);
}

std::list<Window>::iterator Communicator::locate(const void* handle) {
  const auto found = std::ranges::find_if(windows_, [&](const Window& window) { return &window == handle; });
  if (found != windows_.end()) return found;
  fail(kInvalidArgument, "the handle is not registered with this communicator, or no longer.");
}

Window Communicator::window(const void* handle) {
  const std::lock_guard lock(mutex_);
  return *locate(handle);
}

void Communicator::remove_window(const void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = locate(handle);
  if (!is_released_) check(sennit_window_deregister(inner_, found->shared));
  windows_.erase(found);
}

void Communicator::interrupt() {
  const std::lock_guard lock(mutex_);
  if (inner_ != nullptr) sennit_comm_interrupt(inner_);
}

// Over and over, since a job may have nothing to interrupt yet.
void Communicator::interrupt_jobs() {
  std::unique_lock lock(mutex_);
  while (ended_ != issued_) {
    // A child waits in its parent until it exists, and then a parent waits in its child.
    const Share relative = inner_ == nullptr || is_formed_ ? relative_.lock() : nullptr;
    lock.unlock();
    interrupt();
    if (relative != nullptr) relative->interrupt();
    lock.lock();
    job_ended_.wait_for(lock, 10ms, [&] { return ended_ == issued_; });
  }
}

sennit_comm Communicator::release() {
  const std::lock_guard lock(mutex_);
  is_released_ = true;
  return std::exchange(inner_, nullptr);
}

void Communicator::destroy() {
  if (getpid() != process_) return;
  await_jobs();
  sennit_comm comm = release();
  const sennit_status status = sennit_comm_destroy(comm);
  if (status == SENNIT_SUCCESS) return;
  Failure failure = failure_of(status);
  if (status == SENNIT_ERROR_INVALID_USAGE) sennit_comm_abort(comm);  // another thread is in a call
  throw Failure(std::move(failure));
}

// Sennit's abort fails all ranks, also those that are finishing a call that this one is done with. NCCL's is local, and
// programs end with it. So a rank that has nothing to stop just leaves.
void Communicator::abort() {
  if (getpid() != process_) return;
  is_aborting = true;
  interrupt_jobs();
  sennit_comm comm = release();
  if (comm == nullptr) return;
  if (uses_ != 0) sennit_comm_interrupt(comm);
  while (uses_ != 0) std::this_thread::sleep_for(1ms);
  if (falls_idle(comm) && sennit_comm_destroy(comm) != SENNIT_ERROR_INVALID_USAGE) return;
  check(sennit_comm_abort(comm));
}

}  // namespace sennit::nccl
