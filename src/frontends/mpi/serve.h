// The general way through a collective, which the commonest calls cut short.
#pragma once

#include <optional>

#include "transfer.h"

namespace sennit::mpi {

// Both give the call's result, or nothing where the caller must pass it to MPI. Either way they count it.
std::optional<int> serve(const Arguments& arguments, MPI_Comm handle);
std::optional<int> serve_later(const Arguments& arguments, MPI_Comm handle, MPI_Request* request);

// A blocking reduction, by Sennit or else by MPI, which gets host copies of GPU buffers.
int reduce(const Arguments& arguments, MPI_Comm handle);

}  // namespace sennit::mpi
