// Copies between typed buffers and plain bytes, at any size. On one machine, packed data is its elements' bytes in the
// order of the type map, so it can meet a rank that did not need to pack.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "buffers.h"
#include "layout.h"

namespace sennit::mpi {

struct TypedBuffer {
  void* address;
  int count;
  MPI_Datatype type;
};

// These are local, and return MPI_SUCCESS or an error that was raised on `comm`. The typed buffer may be on a GPU.
int pack(const TypedBuffer& from, const Layout& layout, void* to, MPI_Comm comm);
int unpack(const void* from, const TypedBuffer& to, const Layout& layout, MPI_Comm comm);

// A host copy of one or more elements on a GPU, gaps included, for MPI to work on.
class Mirror {
 public:
  Mirror(const void* address, size_t count, const Layout& layout);

  void* address() const { return displaced(copy_.get(), -lowest_); }
  int load(MPI_Comm comm);
  int store(MPI_Comm comm);

 private:
  MPI_Aint lowest_;
  size_t bytes_;
  void* gpu_;
  Scratch copy_;
};

}  // namespace sennit::mpi
