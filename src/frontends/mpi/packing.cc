#include "packing.h"

#include <climits>

namespace sennit::mpi {
namespace {

// One element of more packed bytes than an int can count.
class LargeBytesType {
 public:
  explicit LargeBytesType(size_t bytes) {
    constexpr int kPiece = 1 << 30;
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_PACKED};
    PMPI_Type_contiguous(kPiece, MPI_PACKED, &parts[0]);
    const int counts[] = {static_cast<int>(bytes / kPiece), static_cast<int>(bytes % kPiece)};
    const MPI_Aint displacements[] = {0, static_cast<MPI_Aint>(bytes - bytes % kPiece)};
    PMPI_Type_create_struct(2, counts, displacements, parts, &type_);
    PMPI_Type_commit(&type_);
    PMPI_Type_free(&parts[0]);
  }
  ~LargeBytesType() { PMPI_Type_free(&type_); }
  LargeBytesType(const LargeBytesType&) = delete;
  LargeBytesType& operator=(const LargeBytesType&) = delete;

  MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

// MPI_Pack counts bytes in an int and cannot split an element, but a message can be any size. This one travels on a
// communicator of its own, where none of the program's receives can match it.
int send_to_self(const TypedBuffer& from, const TypedBuffer& to, const Communicator& comm) {
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group this_rank = MPI_GROUP_NULL;
  MPI_Comm alone = MPI_COMM_NULL;
  const int rank = comm.rank();
  PMPI_Comm_group(comm.handle(), &everyone);
  PMPI_Group_incl(everyone, 1, &rank, &this_rank);
  int error = PMPI_Comm_create_group(comm.handle(), this_rank, 0, &alone);
  PMPI_Group_free(&this_rank);
  PMPI_Group_free(&everyone);
  if (error != MPI_SUCCESS) return error;

  PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
  error = PMPI_Sendrecv(from.address, from.count, from.type, 0, 0, to.address, to.count, to.type, 0, 0, alone,
                        MPI_STATUS_IGNORE);
  PMPI_Comm_free(&alone);
  if (error != MPI_SUCCESS) PMPI_Comm_call_errhandler(comm.handle(), error);
  return error;
}

}  // namespace

int pack(const TypedBuffer& from, void* to, size_t bytes, const Communicator& comm) {
  if (bytes > INT_MAX) return send_to_self(from, {to, 1, LargeBytesType(bytes).get()}, comm);
  int position = 0;
  return PMPI_Pack(from.address, from.count, from.type, to, static_cast<int>(bytes), &position, comm.handle());
}

int unpack(const void* from, size_t bytes, const TypedBuffer& to, const Communicator& comm) {
  if (bytes > INT_MAX) return send_to_self({const_cast<void*>(from), 1, LargeBytesType(bytes).get()}, to, comm);
  int position = 0;
  return PMPI_Unpack(from, static_cast<int>(bytes), &position, to.address, to.count, to.type, comm.handle());
}

}  // namespace sennit::mpi
