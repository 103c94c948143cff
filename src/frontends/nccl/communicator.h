// What an ncclComm_t points to: a Sennit communicator that may be yet to form, and the jobs that are changing it.
#pragma once

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "config.h"

namespace sennit::nccl {

struct Window {
  void* pointer;
  sennit_window shared;  // null for a buffer that ncclCommRegister took
};

class Communicator {
 public:
  using Share = std::shared_ptr<Communicator>;
  enum class Phase { kOpen, kFinalized, kRevoked };

  // While it lives, an abort on another thread interrupts the Sennit communicator, but does not free it.
  class Use {
   public:
    explicit Use(Communicator& comm) : inner(comm.begin_use()), comm_(comm) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { --comm_.uses_; }

    sennit_comm inner;

   private:
    Communicator& comm_;
  };

  Communicator(int cuda_device, Options given) : device(cuda_device), options(std::move(given)) {}

  // A handle is valid from create() to take(). Both lookups refuse any other.
  static Share create(int cuda_device, Options given);
  static Share find(Communicator* handle);
  static Share take(Communicator* handle);
  static void forget(Communicator* handle);

  // Jobs run one at a time, in the order of their tickets. `relative` is the other party of a split, shrink or grow.
  uint64_t take_ticket();
  void begin_job(uint64_t ticket, const Share& relative);
  // `failure` is what state() reports until the next job ends.
  void end_job(std::optional<Failure> failure);
  void await_jobs();
  // Makes them fail, and waits for them.
  void interrupt_jobs();

  // For the job that forms it. Collective: it connects the ranks' GPUs.
  void form(sennit_comm comm);
  // Waits for the jobs, and throws unless one has formed it.
  sennit_comm await_formed();
  // As await_formed(), without the wait: for a job, or a call that any thread may make at any time.
  sennit_comm inner();
  bool is_formed() const { return is_formed_; }
  // These two require it to be formed.
  int rank() const { return rank_; }
  int size() const { return size_; }

  // kInProgress or kSuccess; throws the asynchronous error.
  Result state();

  Window* add_window(Window window);
  Window window(const void* handle);
  void remove_window(const void* handle);

  // Each frees the Sennit communicator, and does nothing in a forked child.
  void destroy();
  void abort();

  const int device;
  const Options options;
  std::atomic<Phase> phase{Phase::kOpen};
  std::atomic<bool> is_aborting{false};
  std::atomic<bool> failure_is_handled{false};  // by a shrink

 private:
  sennit_comm begin_use();
  sennit_comm locked_inner() const;
  void interrupt();
  sennit_comm release();
  std::list<Window>::iterator locate(const void* handle);

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable job_ended_;
  uint64_t issued_ = 0;
  uint64_t ended_ = 0;
  std::optional<Failure> failure_;
  std::weak_ptr<Communicator> relative_;
  sennit_comm inner_ = nullptr;
  std::atomic<bool> is_formed_{false};
  std::atomic<int> uses_{0};
  bool is_released_ = false;
  int rank_ = -1;
  int size_ = 0;
  std::list<Window> windows_;
};

}  // namespace sennit::nccl
