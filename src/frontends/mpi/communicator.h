// An MPI intra-communicator and the Sennit communicator that serves it.
#pragma once

#include <mpi.h>
#include <sennit/sennit.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "errors.h"
#include "queue.h"

namespace sennit::mpi {

// MPI lets one thread at a time issue a communicator's collectives, so only what workers and requests use is safe
// across threads. Pending requests share its ownership with the registry.
class Communicator : public std::enable_shared_from_this<Communicator> {
 public:
  // Local: nothing is shared with the other ranks until ready() or ready_to_queue().
  explicit Communicator(MPI_Comm handle);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm handle() const { return handle_.load(std::memory_order_relaxed); }
  // MPI has freed it, but requests may remain.
  void forget_handle() { handle_ = MPI_COMM_SELF; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_rank(int rank) const { return static_cast<unsigned>(rank) < static_cast<unsigned>(size_); }
  uint64_t served() const { return served_.load(std::memory_order_relaxed); }

  // Not null if a blocking call may use it at once.
  sennit_comm at_hand() const { return at_hand_; }
  // Whether Sennit serves a blocking call: the same answer on all ranks. Collective the first time, and it finishes the
  // queued calls.
  bool ready() { return at_hand_ != nullptr || become_ready(); }
  // The same for a non-blocking call. It never waits for a peer.
  bool ready_to_queue();
  // For MPI_COMM_WORLD, inside MPI_Init.
  void connect_world();

  // For the thread whose turn it is: after ready(), or in a job.
  template <class Call>
  Result run(Call call) const {
    sennit_comm comm = sennit_;
    return comm != nullptr ? Result::of(call(comm)) : failed_start_;
  }

  void enqueue(Job& job);
  Queue& queue() { return queue_; }
  // Drives MPI's part of a start in the background. True once there is none left.
  bool tend_start();

  void count_served() { served_.store(served() + 1, std::memory_order_relaxed); }  // one writer: no locked instruction
  // Counts a call that Sennit ran, and gives its MPI result.
  int finish(const char* call, sennit_status status) {
    count_served();
    return status == SENNIT_SUCCESS ? MPI_SUCCESS : raise_sennit_error(handle(), call, status);
  }

  // For a rank that cannot join a call, whose peers would otherwise wait for ever. Returns `error`, raised already.
  int abandon(int error);
  // Frees Sennit's communicator now, unless calls are queued.
  Result close();

 private:
  class Start;
  enum class State { kNew, kServed, kLeftToMpi };

  [[gnu::cold]] bool connect();
  bool become_ready();

  sennit_comm at_hand_ = nullptr;
  int rank_ = 0;
  int size_ = 0;
  std::atomic<uint64_t> served_ = 0;
  std::atomic<MPI_Comm> handle_;
  State state_ = State::kNew;
  std::atomic<sennit_comm> sennit_ = nullptr;
  std::atomic<bool> abandoned_ = false;
  Result failed_start_;
  std::unique_ptr<Start> start_;
  std::shared_ptr<Communicator> for_ever_;
  Queue queue_;
};

}  // namespace sennit::mpi
