// A non-blocking call. The program holds a generalized request of MPI's, which mixes with all others. Only the
// program's threads may tell MPI that it is complete, so they do that inside MPI_Wait, MPI_Test and their kin.
#pragma once

#include <atomic>
#include <memory>

#include "transfer.h"

namespace sennit::mpi {

// Requests that the program still holds. Relaxed order is enough: whatever hands a thread one orders its load too.
inline constinit std::atomic<size_t> open_requests = 0;

class Request final : public Job {
 public:
  Request(const Arguments& arguments, Communicator& comm)
      : Job(true), comm_(comm.shared_from_this()), transfer_(arguments, comm) {}

  Transfer& transfer() { return transfer_; }
  // Queues a prepared call. Returns MPI_SUCCESS or an error that was raised.
  static int start(const std::shared_ptr<Request>& request, MPI_Request& handle);
  // Null for one of MPI's own.
  static std::shared_ptr<Request> find(MPI_Request handle);

  // Each completes MPI's request, if the call has ended. Only wait() waits for that.
  bool test();
  void wait();
  // Raises the call's failure, if any. Once, after it has completed.
  int conclude();

 private:
  void run() override;

  std::shared_ptr<Communicator> comm_;
  Transfer transfer_;
  MPI_Request handle_ = MPI_REQUEST_NULL;
  std::shared_ptr<Request> for_ever_;
  Result result_;
  int delivery_error_ = MPI_SUCCESS;
  bool complete_ = false;
};

}  // namespace sennit::mpi
