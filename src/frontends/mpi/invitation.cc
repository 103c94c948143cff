#include "invitation.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace sennit::mpi {

Invitation::Invitation(MPI_Comm comm, int rank) {
  if (rank == 0) {
    in_flight_.has_id = sennit_get_unique_id(&in_flight_.id) == SENNIT_SUCCESS ? 1 : 0;
    if (in_flight_.has_id == 0) sennit_log(SENNIT_LOG_ERROR, sennit_last_error());
    in_flight_.checksum = checksum_of(in_flight_);
  }
  finished_ = PMPI_Ibcast(&in_flight_, sizeof in_flight_, MPI_BYTE, 0, comm, &request_) != MPI_SUCCESS;
}

// Never zero, so that a buffer that is still empty does not pass.
uint64_t Invitation::checksum_of(const Message& message) {
  uint64_t hash = message.has_id;
  for (const char byte : message.id.bytes)
    hash = (hash ^ (hash >> 29) ^ static_cast<uint8_t>(byte)) * 0x9e3779b97f4a7c15;
  return hash | 1;
}

bool Invitation::test() {
  if (finished_) return true;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  int done = 0;
  if (lock && (PMPI_Test(&request_, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0)) finished_ = true;
  return finished_;
}

// This rank may be inside an MPI_Recv whose sender first waits for the collective. MPI delivers the id there, but tells
// nobody, and a worker may not ask it. So the worker watches the buffer, and the checksum says when it is whole.
const sennit_unique_id* Invitation::await() {
  using std::chrono::microseconds;
  for (microseconds pause(20);; pause = std::min(pause * 2, microseconds(2000))) {
    const bool finished = finished_;
    const auto* bytes = reinterpret_cast<const volatile char*>(&in_flight_);
    std::copy_n(bytes, sizeof arrived_, reinterpret_cast<char*>(&arrived_));
    if (arrived_.checksum == checksum_of(arrived_)) return arrived_.has_id != 0 ? &arrived_.id : nullptr;
    if (finished) return nullptr;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace sennit::mpi
