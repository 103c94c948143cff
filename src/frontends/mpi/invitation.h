// A unique id on its way from rank 0 to a communicator's other ranks, with nobody waiting inside MPI for it.
#pragma once

#include <mpi.h>
#include <sennit/sennit.h>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace sennit::mpi {

class Invitation {
 public:
  // Starts a non-blocking collective on `comm`.
  Invitation(MPI_Comm comm, int rank);

  // On any of the program's threads that may call MPI. True once MPI has finished.
  bool test();
  // On a worker. Null if rank 0 has no id to give.
  const sennit_unique_id* await();

 private:
  struct Message {
    sennit_unique_id id;
    uint64_t has_id;
    uint64_t checksum;
  };
  static uint64_t checksum_of(const Message& message);

  Message in_flight_ = {};
  Message arrived_ = {};
  std::mutex mutex_;  // for the request
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::atomic<bool> finished_ = false;
};

}  // namespace sennit::mpi
