// A datatype of more elements than an int can count.
#pragma once

#include <mpi.h>

#include <cstddef>

namespace sennit::mpi {

// One of it stands for `count` of `element`, also in arrays. Committed.
class LargeType {
 public:
  LargeType(size_t count, MPI_Datatype element) {
    constexpr int kPiece = 1 << 30;
    MPI_Aint lower_bound = 0, extent = 0;
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, element}, both = MPI_DATATYPE_NULL;
    PMPI_Type_get_extent(element, &lower_bound, &extent);
    PMPI_Type_contiguous(kPiece, element, &parts[0]);
    const auto all = static_cast<MPI_Aint>(count);
    const int counts[] = {static_cast<int>(all / kPiece), static_cast<int>(all % kPiece)};
    const MPI_Aint displacements[] = {0, (all - counts[1]) * extent};
    PMPI_Type_create_struct(2, counts, displacements, parts, &both);
    PMPI_Type_create_resized(both, lower_bound, all * extent, &type_);
    PMPI_Type_commit(&type_);
    PMPI_Type_free(&both);
    PMPI_Type_free(&parts[0]);
  }
  ~LargeType() { PMPI_Type_free(&type_); }
  LargeType(const LargeType&) = delete;
  LargeType& operator=(const LargeType&) = delete;

  MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace sennit::mpi
