// Copies between typed buffers and plain bytes, at any size. On one machine, packed data is its elements' bytes in the
// order of the type map, so it can meet a rank that did not need to pack.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "communicator.h"

namespace sennit::mpi {

struct TypedBuffer {
  void* address;
  int count;
  MPI_Datatype type;
};

// `bytes` is the buffer's size without gaps. Both are local, and return MPI_SUCCESS or an error that was raised.
int pack(const TypedBuffer& from, void* to, size_t bytes, const Communicator& comm);
int unpack(const void* from, size_t bytes, const TypedBuffer& to, const Communicator& comm);

}  // namespace sennit::mpi
