// Turns failures into MPI errors.
#pragma once

#include <mpi.h>
#include <sennit/sennit.h>

#include <string>

namespace sennit::mpi {

// Logs `text`, calls the communicator's error handler with a code of `error_class` that MPI_Error_string turns into
// that text, and returns the code.
int raise_error(MPI_Comm comm, int error_class, const std::string& text);

// The same, for this thread's latest Sennit failure.
[[gnu::cold]] int raise_sennit_error(MPI_Comm comm, const char* call, sennit_status status);

}  // namespace sennit::mpi
