// Fortran's collectives, and the calls that begin and end communicators.
#include "fortran.h"

#ifdef OPEN_MPI
// The variables whose addresses are Fortran's MPI_IN_PLACE and MPI_BOTTOM. An Open MPI without Fortran has none.
extern "C" [[gnu::weak, gnu::visibility("default")]] int mpi_fortran_in_place_;
extern "C" [[gnu::weak, gnu::visibility("default")]] int mpi_fortran_bottom_;
#endif

namespace sennit::mpi {
namespace {

void free_from_fortran(int (*free_in_c)(MPI_Comm*), Out comm, Out ierror) {
  MPI_Comm handle = MPI_Comm_f2c(*comm);
  give(ierror, free_in_c(&handle));
  if (handle == MPI_COMM_NULL) *comm = MPI_Comm_c2f(handle);
}

}  // namespace

SENNIT_FORTRAN(init, Out ierror) { give(ierror, MPI_Init(nullptr, nullptr)); }
SENNIT_FORTRAN(init_thread, In required, Out provided, Out ierror) {
  give(ierror, MPI_Init_thread(nullptr, nullptr, *required, provided));
}
SENNIT_FORTRAN(finalize, Out ierror) { give(ierror, MPI_Finalize()); }
SENNIT_FORTRAN(comm_free, Out comm, Out ierror) { free_from_fortran(MPI_Comm_free, comm, ierror); }
SENNIT_FORTRAN(comm_disconnect, Out comm, Out ierror) { free_from_fortran(MPI_Comm_disconnect, comm, ierror); }
SENNIT_FORTRAN(barrier, In comm, Out ierror) { give(ierror, MPI_Barrier(MPI_Comm_f2c(*comm))); }

#ifdef OPEN_MPI
namespace {

void* c_buffer(void* address) {
  return address == &mpi_fortran_in_place_ ? MPI_IN_PLACE : address == &mpi_fortran_bottom_ ? MPI_BOTTOM : address;
}

// Gives Fortran the request that a C call stored in its slot.
class NewRequest {
 public:
  explicit NewRequest(Out fortran) : fortran_(fortran) {}
  ~NewRequest() { *fortran_ = PMPI_Request_c2f(handle_); }
  NewRequest(const NewRequest&) = delete;
  NewRequest& operator=(const NewRequest&) = delete;

  MPI_Request* slot() { return &handle_; }

 private:
  Out fortran_;
  MPI_Request handle_ = MPI_REQUEST_NULL;
};

}  // namespace

SENNIT_FORTRAN(bcast, void* buffer, In count, In type, In root, In comm, Out ierror) {
  give(ierror, MPI_Bcast(c_buffer(buffer), *count, PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(allgather, void* send, In send_count, In send_type, void* receive, In count, In type, In comm,
               Out ierror) {
  give(ierror, MPI_Allgather(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), *count,
                             PMPI_Type_f2c(*type), PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(allgatherv, void* send, In send_count, In send_type, void* receive, In counts, In displacements, In type,
               In comm, Out ierror) {
  give(ierror, MPI_Allgatherv(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), counts,
                              displacements, PMPI_Type_f2c(*type), PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(gather, void* send, In send_count, In send_type, void* receive, In count, In type, In root, In comm,
               Out ierror) {
  give(ierror, MPI_Gather(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), *count,
                          PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(gatherv, void* send, In send_count, In send_type, void* receive, In counts, In displacements, In type,
               In root, In comm, Out ierror) {
  give(ierror, MPI_Gatherv(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), counts,
                           displacements, PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(scatter, void* send, In send_count, In send_type, void* receive, In count, In type, In root, In comm,
               Out ierror) {
  give(ierror, MPI_Scatter(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), *count,
                           PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(scatterv, void* send, In send_counts, In displacements, In send_type, void* receive, In count, In type,
               In root, In comm, Out ierror) {
  give(ierror, MPI_Scatterv(c_buffer(send), send_counts, displacements, PMPI_Type_f2c(*send_type), c_buffer(receive),
                            *count, PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(alltoall, void* send, In send_count, In send_type, void* receive, In count, In type, In comm,
               Out ierror) {
  give(ierror, MPI_Alltoall(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), *count,
                            PMPI_Type_f2c(*type), PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(alltoallv, void* send, In send_counts, In send_displacements, In send_type, void* receive, In counts,
               In displacements, In type, In comm, Out ierror) {
  give(ierror, MPI_Alltoallv(c_buffer(send), send_counts, send_displacements, PMPI_Type_f2c(*send_type),
                             c_buffer(receive), counts, displacements, PMPI_Type_f2c(*type), PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(allreduce, void* send, void* receive, In count, In type, In op, In comm, Out ierror) {
  give(ierror, MPI_Allreduce(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op),
                             PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(reduce, void* send, void* receive, In count, In type, In op, In root, In comm, Out ierror) {
  give(ierror, MPI_Reduce(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op), *root,
                          PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(reduce_scatter, void* send, void* receive, In counts, In type, In op, In comm, Out ierror) {
  give(ierror, MPI_Reduce_scatter(c_buffer(send), c_buffer(receive), counts, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op),
                                  PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(reduce_scatter_block, void* send, void* receive, In count, In type, In op, In comm, Out ierror) {
  give(ierror, MPI_Reduce_scatter_block(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type),
                                        PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(scan, void* send, void* receive, In count, In type, In op, In comm, Out ierror) {
  give(ierror, MPI_Scan(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op),
                        PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(exscan, void* send, void* receive, In count, In type, In op, In comm, Out ierror) {
  give(ierror, MPI_Exscan(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op),
                          PMPI_Comm_f2c(*comm)));
}

SENNIT_FORTRAN(ibcast, void* buffer, In count, In type, In root, In comm, Out request, Out ierror) {
  give(ierror, MPI_Ibcast(c_buffer(buffer), *count, PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm),
                          NewRequest(request).slot()));
}

SENNIT_FORTRAN(iallgather, void* send, In send_count, In send_type, void* receive, In count, In type, In comm,
               Out request, Out ierror) {
  give(ierror, MPI_Iallgather(c_buffer(send), *send_count, PMPI_Type_f2c(*send_type), c_buffer(receive), *count,
                              PMPI_Type_f2c(*type), PMPI_Comm_f2c(*comm), NewRequest(request).slot()));
}

SENNIT_FORTRAN(iallreduce, void* send, void* receive, In count, In type, In op, In comm, Out request, Out ierror) {
  give(ierror, MPI_Iallreduce(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op),
                              PMPI_Comm_f2c(*comm), NewRequest(request).slot()));
}

SENNIT_FORTRAN(ireduce_scatter_block, void* send, void* receive, In count, In type, In op, In comm, Out request,
               Out ierror) {
  give(ierror, MPI_Ireduce_scatter_block(c_buffer(send), c_buffer(receive), *count, PMPI_Type_f2c(*type),
                                         PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm), NewRequest(request).slot()));
}
#endif

}  // namespace sennit::mpi
