// What the short cuts of the commonest calls share. Each makes the same Sennit call as serve() would.
#pragma once

#include "gpu.h"
#include "registry.h"

namespace sennit::mpi {

// A short cut is tried twice. A glance calls nothing before Sennit, so it saves few registers. It gives up where a
// search must ask MPI about the communicator, or CUDA about the buffers.
enum class Look { kGlance, kSearch };

// Null unless Sennit serves the communicator, nothing is queued on it, and the buffers are on the host.
template <Look kLook>
[[gnu::always_inline]] inline Communicator* usual_communicator(MPI_Comm handle, const void* a, const void* b) {
  Communicator* comm = kLook == Look::kGlance ? recent_communicator(handle) : find_communicator(handle);
  if (comm == nullptr || (kLook == Look::kGlance ? may_have_cuda() : either_is_on_gpu(a, b))) return nullptr;
  return comm->at_hand() != nullptr ? comm : nullptr;
}

}  // namespace sennit::mpi
