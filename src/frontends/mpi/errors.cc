#include "errors.h"

#include <map>
#include <mutex>

namespace sennit::mpi {
namespace {

// MPI cannot take a code back, so each class has one, which carries the latest text.
int code_with_text(int error_class, const std::string& text) {
  static std::mutex mutex;
  static auto& codes = *new std::map<int, int>;  // never destroyed: exit handlers may call MPI
  const std::lock_guard lock(mutex);
  if (!codes.contains(error_class)) {
    int code = 0;
    if (PMPI_Add_error_code(error_class, &code) != MPI_SUCCESS) return error_class;
    codes[error_class] = code;
  }
  const int code = codes[error_class];
  const std::string wanted = text.substr(0, MPI_MAX_ERROR_STRING - 1);
  PMPI_Add_error_string(code, wanted.c_str());
  // MPICH 4.0 gives such a code an unrelated text, which is worse than the class's own.
  char stored[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  PMPI_Error_string(code, stored, &length);
  return wanted == stored ? code : error_class;
}

}  // namespace

int raise_error(MPI_Comm comm, int error_class, const std::string& text) {
  sennit_log(SENNIT_LOG_ERROR, text.c_str());
  const int code = code_with_text(error_class, text);
  PMPI_Comm_call_errhandler(comm, code);
  return code;
}

int raise_sennit_error(MPI_Comm comm, const char* call, const Result& result) {
  // Counts, types, operations and roots were checked before the call: only a buffer can have been refused.
  const int error_class = result.status == SENNIT_ERROR_INVALID_ARGUMENT ? MPI_ERR_BUFFER : MPI_ERR_OTHER;
  return raise_error(comm, error_class, std::string(call) + " in Sennit: " + result.text);
}

int raise_sennit_error(MPI_Comm comm, const char* call, sennit_status status) {
  return raise_sennit_error(comm, call, Result::of(status));
}

int raise_no_memory(MPI_Comm comm, const char* call) {
  return raise_error(comm, MPI_ERR_NO_MEM,
                     std::string(call) +
                         " in Sennit: no memory for a copy of the data. Pass contiguous, aligned host "
                         "buffers, or less data in one call.");
}

}  // namespace sennit::mpi
