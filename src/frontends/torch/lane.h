// Host work: a communicator's operations, run in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <optional>
#include <thread>

#include "comm.h"
#include "operation.h"

namespace sennit::pytorch {

class Lane;

class HostWork : public c10d::Work {
 public:
  // A positive `limit` bounds a wait that has no timeout of its own.
  HostWork(int rank, const Operation& operation, std::weak_ptr<Lane> lane, std::chrono::milliseconds limit);

  // Runs the future's callbacks too.
  void complete(const std::exception_ptr& failure);

  bool wait(std::chrono::milliseconds timeout) override;
  std::vector<at::Tensor> result() override { return results_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }

 private:
  std::vector<at::Tensor> results_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  std::weak_ptr<Lane> lane_;
  std::chrono::milliseconds limit_;
};

// Handing work to a thread takes longer than a small collective. So whoever waits for an operation runs it, and the
// lane's own thread runs only what nobody is waiting for.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  // Without a parent it forms now. With one it forms in its first operation, which may be asynchronous.
  explicit Lane(Meeting meeting, std::shared_ptr<const Lane> parent = nullptr);

  c10::intrusive_ptr<HostWork> submit(Operation operation, bool asynchronous, std::chrono::milliseconds limit);
  // Only queues it. `on_end` runs as a callback of its future.
  void post(Operation operation, std::function<void(c10::ivalue::Future&)> on_end);
  // A future's callback, as in DDP's hooks, may wait for a call of its own, which no other thread could run meanwhile.
  void help_if_in_callback(HostWork& work);
  // Runs operations until `work` is complete, unless another thread is at it.
  void help(HostWork& work);

  const Comm& comm() const { return comm_; }
  void interrupt() { comm_.interrupt(); }
  void interrupt_if_busy();
  // Lets the thread end once the queue is empty.
  void release();
  // Also waits for that, and frees the communicator.
  void close();

 private:
  struct Job {
    Operation operation;
    c10::intrusive_ptr<HostWork> work;
    std::exception_ptr failure{};
  };

  bool is_running() const { return runner_ != std::thread::id(); }
  void serve();
  void enqueue(Job job, std::unique_lock<std::mutex>& lock);
  void run(Job job, std::unique_lock<std::mutex>& lock, const HostWork* awaited = nullptr);
  void run_next(std::unique_lock<std::mutex>& lock, const HostWork* awaited = nullptr);
  void complete_held(const std::deque<Job>::iterator& held, std::unique_lock<std::mutex>& lock);

  std::optional<Meeting> meeting_;  // until it has been held
  std::exception_ptr failure_to_form_;
  std::shared_ptr<const Lane> parent_;
  int rank_;
  Comm comm_;

  std::mutex mutex_;
  std::condition_variable has_work_, is_idle_;
  std::deque<Job> queue_;
  // Collectives that a callback ran on its way to its own. Their callbacks may wait for that one to return.
  std::deque<Job> held_;
  std::thread::id runner_;  // the only thread that may use the communicator
  bool in_call_ = false;    // the runner is not yet at the callbacks
  bool has_thread_ = false, released_ = false;
};

}  // namespace sennit::pytorch
