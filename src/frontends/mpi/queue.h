// A communicator's non-blocking calls, which run in order: on a worker thread, or on a thread that waits for them.
#pragma once

#include <atomic>

namespace sennit::mpi {

class Job {
 public:
  // `shared`: a thread of the program may run it too, because it keeps MPI moving while it waits.
  explicit Job(bool shared) : shared_(shared) {}
  virtual ~Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // Must not call MPI, whose thread level may forbid that.
  virtual void run() = 0;
  // From then on, no other thread touches the job or, unless it holds later ones, its queue.
  bool is_done() const { return done_.load(std::memory_order_acquire); }

 private:
  friend class Queue;
  const bool shared_;
  Job* next_ = nullptr;
  std::atomic<bool> done_ = false;
};

// Any thread, any time. It must outlive its jobs' runs, and so must they.
class Queue {
 public:
  // A worker takes the job up within a fraction of a millisecond, unless help() does first.
  void push(Job& job);
  bool is_empty() const;
  // For a thread that must block: runs the first job, or else lets MPI and the job's thread move.
  void help();
  // For a thread that must not: calls a worker now.
  void hurry();

 private:
  class Crew;

  // Guarded by the crew's lock.
  Job* first_ = nullptr;
  Job* last_ = nullptr;
  bool running_ = false;
};

// A peer may be blocked on one of this rank's pending sends, which move only inside MPI calls. False on a worker.
bool keep_mpi_moving();

}  // namespace sennit::mpi
