// Finds the Communicator behind an MPI handle, and counts calls.
#pragma once

#include <mpi.h>

#include <atomic>
#include <cstdint>

#include "communicator.h"

#define SENNIT_MPI_EXPORT extern "C" __attribute__((visibility("default")))

namespace sennit::mpi {

// Advances before MPI can reuse a freed communicator's handle. Relaxed order is enough: whatever hands the new
// communicator to a thread also orders the advance before that thread's load.
inline constinit std::atomic<uint64_t> handle_epoch = 0;

// One thread's latest look-ups, valid while the epoch stands still.
struct RecentCommunicators {
  static constexpr unsigned kCapacity = 8;
  struct Entry {
    MPI_Comm handle;
    Communicator* communicator;
  };
  uint64_t epoch;
  unsigned inserted;
  Entry entries[kCapacity];
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local RecentCommunicators recent = {};

[[gnu::cold]] Communicator* look_up(MPI_Comm handle);

// Null unless this thread has looked it up lately.
inline Communicator* recent_communicator(MPI_Comm handle) {
  if (recent.epoch != handle_epoch.load(std::memory_order_relaxed)) return nullptr;
#pragma GCC unroll 8
  for (const auto& entry : recent.entries) {
    if (entry.handle == handle) return entry.communicator;
  }
  return nullptr;
}

// Null where the call is MPI's: an inter-communicator, a null handle, or MPI not running. Local.
inline Communicator* find_communicator(MPI_Comm handle) {
  Communicator* communicator = recent_communicator(handle);
  return communicator != nullptr ? communicator : look_up(handle);
}

// Counts a call that is left to MPI.
void count_passed();

}  // namespace sennit::mpi
