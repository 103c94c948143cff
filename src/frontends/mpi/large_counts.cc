// MPI 4's large-count forms, which mpi4py calls whatever the count. Each becomes the ordinary call.
#include <climits>
#include <optional>

#include "large_type.h"
#include "serve.h"

#if MPI_VERSION >= 4
namespace sennit::mpi {
namespace {

// All ranks of a reduction pass one count, so they agree on this.
bool fits_int(MPI_Count count) { return count >= 0 && count <= INT_MAX; }

// In a copy the ranks' counts may differ, so none can leave it to MPI: a long block becomes one element of a new type.
class Narrowed {
 public:
  Narrowed(MPI_Count large_count, MPI_Datatype element)
      : count(fits_int(large_count) ? static_cast<int>(large_count) : -1), type(element) {
    if (large_count <= INT_MAX || element == MPI_DATATYPE_NULL) return;
    count = 1;
    type = whole_.emplace(large_count, element).get();
  }

  int count;
  MPI_Datatype type;

 private:
  std::optional<LargeType> whole_;
};

}  // namespace

SENNIT_MPI_EXPORT int MPI_Allreduce_c(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
                                      MPI_Op op, MPI_Comm comm) {
  if (!fits_int(count)) return PMPI_Allreduce_c(sendbuf, recvbuf, count, datatype, op, comm);
  return MPI_Allreduce(sendbuf, recvbuf, static_cast<int>(count), datatype, op, comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce_c(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
                                   MPI_Op op, int root, MPI_Comm comm) {
  if (!fits_int(count)) return PMPI_Reduce_c(sendbuf, recvbuf, count, datatype, op, root, comm);
  return MPI_Reduce(sendbuf, recvbuf, static_cast<int>(count), datatype, op, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce_scatter_block_c(const void* sendbuf, void* recvbuf, MPI_Count count,
                                                 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  if (!fits_int(count)) return PMPI_Reduce_scatter_block_c(sendbuf, recvbuf, count, datatype, op, comm);
  return MPI_Reduce_scatter_block(sendbuf, recvbuf, static_cast<int>(count), datatype, op, comm);
}

SENNIT_MPI_EXPORT int MPI_Scan_c(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
                                 MPI_Comm comm) {
  if (!fits_int(count)) return PMPI_Scan_c(sendbuf, recvbuf, count, datatype, op, comm);
  return MPI_Scan(sendbuf, recvbuf, static_cast<int>(count), datatype, op, comm);
}

SENNIT_MPI_EXPORT int MPI_Exscan_c(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
                                   MPI_Op op, MPI_Comm comm) {
  if (!fits_int(count)) return PMPI_Exscan_c(sendbuf, recvbuf, count, datatype, op, comm);
  return MPI_Exscan(sendbuf, recvbuf, static_cast<int>(count), datatype, op, comm);
}

SENNIT_MPI_EXPORT int MPI_Iallreduce_c(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
                                       MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  if (!fits_int(count)) return PMPI_Iallreduce_c(sendbuf, recvbuf, count, datatype, op, comm, request);
  return MPI_Iallreduce(sendbuf, recvbuf, static_cast<int>(count), datatype, op, comm, request);
}

SENNIT_MPI_EXPORT int MPI_Ireduce_scatter_block_c(const void* sendbuf, void* recvbuf, MPI_Count count,
                                                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                                  MPI_Request* request) {
  if (!fits_int(count)) return PMPI_Ireduce_scatter_block_c(sendbuf, recvbuf, count, datatype, op, comm, request);
  return MPI_Ireduce_scatter_block(sendbuf, recvbuf, static_cast<int>(count), datatype, op, comm, request);
}

SENNIT_MPI_EXPORT int MPI_Bcast_c(void* buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  const Narrowed data(count, datatype);
  return MPI_Bcast(buffer, data.count, data.type, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Ibcast_c(void* buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                                   MPI_Request* request) {
  const Narrowed data(count, datatype);
  return MPI_Ibcast(buffer, data.count, data.type, root, comm, request);
}

SENNIT_MPI_EXPORT int MPI_Allgather_c(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                      MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const Narrowed send(sendcount, sendtype), receive(recvcount, recvtype);
  return MPI_Allgather(sendbuf, send.count, send.type, recvbuf, receive.count, receive.type, comm);
}

SENNIT_MPI_EXPORT int MPI_Alltoall_c(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                     MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const Narrowed send(sendcount, sendtype), receive(recvcount, recvtype);
  return MPI_Alltoall(sendbuf, send.count, send.type, recvbuf, receive.count, receive.type, comm);
}

SENNIT_MPI_EXPORT int MPI_Gather_c(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Narrowed send(sendcount, sendtype), receive(recvcount, recvtype);
  return MPI_Gather(sendbuf, send.count, send.type, recvbuf, receive.count, receive.type, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Scatter_c(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                    MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Narrowed send(sendcount, sendtype), receive(recvcount, recvtype);
  return MPI_Scatter(sendbuf, send.count, send.type, recvbuf, receive.count, receive.type, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Iallgather_c(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                       MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                                       MPI_Request* request) {
  const Narrowed send(sendcount, sendtype), receive(recvcount, recvtype);
  return MPI_Iallgather(sendbuf, send.count, send.type, recvbuf, receive.count, receive.type, comm, request);
}

}  // namespace sennit::mpi
#endif
