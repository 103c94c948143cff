// The general way through a collective, which the commonest calls cut short.
#pragma once

#include <optional>

#include "transfer.h"

namespace sennit::mpi {

// Both give the call's result, or nothing where the caller must pass it to MPI. Either way they count it.
std::optional<int> serve(const Arguments& arguments, MPI_Comm handle);
std::optional<int> serve_later(const Arguments& arguments, MPI_Comm handle, MPI_Request* request);

// A blocking reduction by MPI, which gets host copies of GPU buffers. The caller counts it.
int pass_reduction(const Arguments& arguments, MPI_Comm handle);

inline int reduce(const Arguments& arguments, MPI_Comm handle) {
  const std::optional<int> result = serve(arguments, handle);
  return result ? *result : pass_reduction(arguments, handle);
}

}  // namespace sennit::mpi
