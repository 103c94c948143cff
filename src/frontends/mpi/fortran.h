// Fortran's entry points, where the MPI's own would go straight to PMPI_*: all of Open MPI's, and those of MPICH's
// mpi_f08 that take no buffer. Each converts its arguments and makes the C call.
//
// An mpi_f08 handle is a struct of one integer, and its `ierror` may be null, so one function serves every binding.
#pragma once

#include <mpi.h>

#include <type_traits>

#include "registry.h"

static_assert(std::is_same_v<MPI_Fint, int>, "arrays of Fortran integers are passed on as they are");

// Defines mpi_NAME_f08_, and for Open MPI also mpi_NAME_, which is that of mpif.h and `use mpi`.
#ifdef OPEN_MPI
#define SENNIT_FORTRAN(name, ...)                                                                 \
  SENNIT_MPI_EXPORT void mpi_##name##_(__VA_ARGS__) __attribute__((alias("mpi_" #name "_f08_"))); \
  SENNIT_MPI_EXPORT void mpi_##name##_f08_(__VA_ARGS__)
#else
#define SENNIT_FORTRAN(name, ...) SENNIT_MPI_EXPORT void mpi_##name##_f08_(__VA_ARGS__)
#endif

namespace sennit::mpi {

using In = const MPI_Fint*;
using Out = MPI_Fint*;

inline void give(Out ierror, int result) {
  if (ierror != nullptr) *ierror = result;
}

}  // namespace sennit::mpi
