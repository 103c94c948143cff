/* Preloaded, it spoils the last element of each of MPI's float sums. */
#include <mpi.h>

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  const int result = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  if (datatype == MPI_FLOAT) ((float*)recvbuf)[count - 1] += 1;
  return result;
}
