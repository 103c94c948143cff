// Turns failures into MPI errors.
#pragma once

#include <mpi.h>
#include <sennit/sennit.h>

#include <string>

namespace sennit::mpi {

// Logs `text`, calls the communicator's error handler with a code of `error_class`, and returns the code. Where the MPI
// allows, MPI_Error_string turns it into that text.
int raise_error(MPI_Comm comm, int error_class, const std::string& text);

// How a Sennit call ended, kept for the thread that will raise it.
struct Result {
  // With this thread's latest explanation.
  static Result of(sennit_status status) { return {status, status == SENNIT_SUCCESS ? "" : sennit_last_error()}; }
  bool failed() const { return status != SENNIT_SUCCESS; }

  sennit_status status = SENNIT_SUCCESS;
  std::string text;
};

[[gnu::cold]] int raise_sennit_error(MPI_Comm comm, const char* call, const Result& result);
// The same, for this thread's latest Sennit failure.
[[gnu::cold]] int raise_sennit_error(MPI_Comm comm, const char* call, sennit_status status);
[[gnu::cold]] int raise_no_memory(MPI_Comm comm, const char* call);

}  // namespace sennit::mpi
