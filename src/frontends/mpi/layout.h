// Where the bytes of an MPI datatype lie.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "predefined.h"

namespace sennit::mpi {

struct Layout {
  size_t bytes;     // of one element, without its gaps
  MPI_Aint extent;  // from one element to the next; may be negative
  MPI_Aint first;   // from the buffer's address to the first element's lowest byte
  MPI_Aint span;    // from there to past its highest
  bool in_order;    // one element is one run of memory, in the order of its type map

  // Whether so many elements already look as they would packed.
  bool is_packed(size_t count) const {
    return count == 0 || bytes == 0 || (in_order && (count == 1 || extent == static_cast<MPI_Aint>(bytes)));
  }
};

inline Layout layout_of(const PredefinedType& type) { return {type.bytes, type.bytes, 0, type.bytes, true}; }

int ask_mpi_for_layout(MPI_Datatype type, MPI_Comm comm, Layout& layout);

// Returns MPI_SUCCESS, or the error that MPI raised on `comm` for a type that cannot be sent.
inline int find_layout(MPI_Datatype type, MPI_Comm comm, Layout& layout) {
  const PredefinedType* predefined = predefined_types.find(type);
  if (predefined == nullptr) return ask_mpi_for_layout(type, comm, layout);
  layout = layout_of(*predefined);
  return MPI_SUCCESS;
}

}  // namespace sennit::mpi
