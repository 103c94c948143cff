// An MPI intra-communicator and the Sennit communicator that serves it.
#pragma once

#include <mpi.h>
#include <sennit/sennit.h>

#include <atomic>
#include <cstdint>
#include <string>

#include "errors.h"

namespace sennit::mpi {

// MPI allows one collective at a time on a communicator, so only served() needs to be safe across threads.
class Communicator {
 public:
  // Local: nothing is shared with the other ranks until ready().
  explicit Communicator(MPI_Comm handle);
  ~Communicator() { sennit_comm_destroy(sennit_); }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm handle() const { return handle_; }
  sennit_comm sennit() const { return sennit_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_rank(int rank) const { return rank >= 0 && rank < size_; }
  uint64_t served() const { return served_.load(std::memory_order_relaxed); }

  // Whether Sennit serves this communicator: the same answer on all ranks. Collective the first time.
  bool ready() { return sennit_ != nullptr || connect(); }

  // Counts a call that Sennit ran, and gives its MPI result.
  int finish(const char* call, sennit_status status) {
    served_.store(served() + 1, std::memory_order_relaxed);  // one writer, so no locked instruction
    return status == SENNIT_SUCCESS ? MPI_SUCCESS : raise_sennit_error(handle_, call, status);
  }

  // For a rank that cannot join a call, whose peers would otherwise wait for ever. Returns `error`, raised already.
  int abandon(int error);
  int abandon_for_memory(const char* call, size_t bytes);

 private:
  [[gnu::cold]] bool connect();
  static int keep_mpi_moving(void* self);

  MPI_Comm handle_;
  sennit_comm sennit_ = nullptr;
  int rank_ = 0;
  int size_ = 0;
  std::atomic<uint64_t> served_ = 0;
  bool left_to_mpi_ = false;
  int unused_tag_ = 0;
};

}  // namespace sennit::mpi
