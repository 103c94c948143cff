#include "queue.h"

#include <mpi.h>
#include <pthread.h>
#include <sennit/sennit.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace sennit::mpi {
namespace {

thread_local bool is_worker = false;

}  // namespace

// The process's workers. Ranks may issue calls on different communicators in different orders, so each queue that has a
// job gets a worker of its own.
//
// Waking a thread costs many times a small collective, and most are waited for at once. So while calls keep coming, one
// worker looks for them between naps, and issuing wakes nobody.
class Queue::Crew {
 public:
  static Crew& instance() {
    static auto& crew = *new Crew;  // never destroyed: its threads sleep until the process ends
    return crew;
  }

  // The rest need this held.
  std::mutex mutex;

  // For a queue that has a job and no thread.
  void offer(Queue& queue) {
    unattended_.push_back(&queue);
    naps_left_ = kNaps;
    if (!napping_) summon();
  }

  void summon() {
    if (called_) return;
    called_ = sleepers_ > 0 || hire();
    wake_.notify_one();
  }

  // Runs the first job of a queue that was offered.
  void attend(Queue& queue, std::unique_lock<std::mutex>& lock) {
    unattended_.erase(std::find(unattended_.begin(), unattended_.end(), &queue));
    if (is_worker && !unattended_.empty()) summon();
    queue.running_ = true;
    for (bool more = true; more;) {
      Job& job = *queue.first_;
      lock.unlock();
      job.run();
      lock.lock();
      queue.first_ = job.next_;
      more = queue.running_ = is_worker && queue.first_ != nullptr;
      if (!more && queue.first_ != nullptr) offer(queue);
      job.done_.store(true, std::memory_order_release);
    }
  }

 private:
  static constexpr std::chrono::microseconds kNap{250};
  static constexpr int kNaps = 8;

  bool hire() {
    // The program's signals are not for a worker, which inherits this mask.
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    bool hired = true;
    try {
      std::thread([this] { work(); }).detach();
    } catch (const std::exception&) {
      hired = false;
      if (!std::exchange(warned_, true)) {
        sennit_log(SENNIT_LOG_WARN, "no thread for a non-blocking MPI call, which may stall. Raise `ulimit -u`.");
      }
    }
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
    return hired;
  }

  void work() {
    is_worker = true;
    pthread_setname_np(pthread_self(), "sennit-mpi");
    std::unique_lock lock(mutex);
    for (;;) {
      called_ = false;
      while (!unattended_.empty()) attend(*unattended_.front(), lock);
      ++sleepers_;
      if (naps_left_ > 0 && !napping_) {
        --naps_left_;
        napping_ = true;
        wake_.wait_for(lock, kNap);
        napping_ = false;
      } else {
        wake_.wait(lock);
      }
      --sleepers_;
    }
  }

  std::condition_variable wake_;
  std::deque<Queue*> unattended_;
  int sleepers_ = 0;
  int naps_left_ = 0;
  bool napping_ = false;
  bool called_ = false;  // a worker is on its way, and will call the next
  bool warned_ = false;
};

void Queue::push(Job& job) {
  Crew& crew = Crew::instance();
  const std::lock_guard lock(crew.mutex);
  if (first_ == nullptr) crew.offer(*this);
  (first_ == nullptr ? first_ : last_->next_) = &job;
  last_ = &job;
}

bool Queue::is_empty() const {
  const std::lock_guard lock(Crew::instance().mutex);
  return first_ == nullptr;
}

void Queue::help() {
  Crew& crew = Crew::instance();
  std::unique_lock lock(crew.mutex);
  if (first_ != nullptr && !running_) {
    if (first_->shared_) return crew.attend(*this, lock);
    crew.summon();
  }
  lock.unlock();
  keep_mpi_moving();
  std::this_thread::yield();
}

void Queue::hurry() {
  Crew& crew = Crew::instance();
  const std::lock_guard lock(crew.mutex);
  if (first_ != nullptr && !running_) crew.summon();
}

// A probe drives MPI only if it finds nothing, so it moves on from a tag in use. In MPICH, one on MPI_COMM_SELF never
// does.
bool keep_mpi_moving() {
  if (is_worker) return false;
  constexpr int kPortableTags = 32768;
  thread_local int tag = 0;
  int found = 0;
  PMPI_Iprobe(0, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  if (found != 0) tag = (tag + 1) % kPortableTags;
  return true;
}

}  // namespace sennit::mpi
