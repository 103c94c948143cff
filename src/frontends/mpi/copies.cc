// The collectives that only move data. A short cut makes the same Sennit call as serve() would.
#include "gpu.h"
#include "registry.h"
#include "serve.h"

namespace sennit::mpi {
namespace {

// The bytes of a block, if the call is the usual one: a predefined type, on the host, with nothing queued.
[[gnu::always_inline]] inline std::optional<size_t> usual_block(const Communicator* comm, const void* input,
                                                                const void* output, int count, MPI_Datatype datatype) {
  if (comm == nullptr || comm->at_hand() == nullptr || count < 0 || output == MPI_IN_PLACE) return std::nullopt;
  const PredefinedType* type = predefined_types.find(datatype);
  if (type == nullptr || either_is_on_gpu(input, output)) return std::nullopt;
  return static_cast<size_t>(count) * type->bytes;
}

[[gnu::noinline]] int any_bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  const Blocks data = {buffer, count, datatype};
  const auto result = serve({"MPI_Bcast", Kind::kBcast, data, data, false, root}, comm);
  return result ? *result : PMPI_Bcast(buffer, count, datatype, root, comm);
}

[[gnu::noinline]] int any_allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                    int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const auto result =
      serve({"MPI_Allgather", Kind::kAllgather, {sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}}, comm);
  return result ? *result : PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Barrier(MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  if (served != nullptr && served->at_hand() != nullptr) {
    return served->finish(__func__, sennit_barrier(served->at_hand(), SENNIT_BLOCKING));
  }
  const auto result = serve({__func__, Kind::kBarrier}, comm);
  return result ? *result : PMPI_Barrier(comm);
}

SENNIT_MPI_EXPORT int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  const auto bytes = usual_block(served, buffer, buffer, count, datatype);
  if (!bytes || !served->has_rank(root)) [[unlikely]] {
    return any_bcast(buffer, count, datatype, root, comm);
  }
  return served->finish(
      __func__, sennit_broadcast(buffer, buffer, *bytes, SENNIT_UINT8, root, served->at_hand(), SENNIT_BLOCKING));
}

SENNIT_MPI_EXPORT int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                    int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  const auto block = usual_block(served, sendbuf, recvbuf, recvcount, recvtype);
  const bool in_place = sendbuf == MPI_IN_PLACE;
  if (block && (in_place || (sendtype == recvtype && sendcount == recvcount &&
                             !overlap(sendbuf, *block, recvbuf, *block * served->size())))) [[likely]] {
    const void* input = in_place ? block_at(recvbuf, served->rank(), *block) : sendbuf;
    return served->finish(__func__,
                          sennit_all_gather(input, recvbuf, *block, SENNIT_UINT8, served->at_hand(), SENNIT_BLOCKING));
  }
  return any_allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

SENNIT_MPI_EXPORT int MPI_Allgatherv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                     const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm) {
  const Blocks send = {sendbuf, sendcount, sendtype}, receive = uneven_blocks(recvbuf, recvcounts, displs, recvtype);
  const auto result = serve({__func__, Kind::kAllgather, send, receive, true}, comm);
  return result ? *result : PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm);
}

SENNIT_MPI_EXPORT int MPI_Gather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Blocks send = {sendbuf, sendcount, sendtype}, receive = {recvbuf, recvcount, recvtype};
  const auto result = serve({__func__, Kind::kGather, send, receive, false, root}, comm);
  return result ? *result : PMPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Gatherv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                                  MPI_Comm comm) {
  const Blocks send = {sendbuf, sendcount, sendtype}, receive = uneven_blocks(recvbuf, recvcounts, displs, recvtype);
  const auto result = serve({__func__, Kind::kGather, send, receive, true, root}, comm);
  return result ? *result
                : PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Scatter(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Blocks send = {sendbuf, sendcount, sendtype}, receive = {recvbuf, recvcount, recvtype};
  const auto result = serve({__func__, Kind::kScatter, send, receive, false, root}, comm);
  return result ? *result : PMPI_Scatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Scatterv(const void* sendbuf, const int sendcounts[], const int displs[],
                                   MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root,
                                   MPI_Comm comm) {
  const Blocks send = uneven_blocks(sendbuf, sendcounts, displs, sendtype), receive = {recvbuf, recvcount, recvtype};
  const auto result = serve({__func__, Kind::kScatter, send, receive, true, root}, comm);
  return result ? *result
                : PMPI_Scatterv(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const Blocks send = {sendbuf, sendcount, sendtype}, receive = {recvbuf, recvcount, recvtype};
  const auto result = serve({__func__, Kind::kAlltoall, send, receive}, comm);
  return result ? *result : PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

SENNIT_MPI_EXPORT int MPI_Alltoallv(const void* sendbuf, const int sendcounts[], const int sdispls[],
                                    MPI_Datatype sendtype, void* recvbuf, const int recvcounts[], const int rdispls[],
                                    MPI_Datatype recvtype, MPI_Comm comm) {
  const Blocks send = uneven_blocks(sendbuf, sendcounts, sdispls, sendtype);
  const Blocks receive = uneven_blocks(recvbuf, recvcounts, rdispls, recvtype);
  const auto result = serve({__func__, Kind::kAlltoall, send, receive, true}, comm);
  return result ? *result
                : PMPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm);
}

SENNIT_MPI_EXPORT int MPI_Ibcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                                 MPI_Request* request) {
  const Blocks data = {buffer, count, datatype};
  const auto result = serve_later({__func__, Kind::kBcast, data, data, false, root}, comm, request);
  return result ? *result : PMPI_Ibcast(buffer, count, datatype, root, comm, request);
}

SENNIT_MPI_EXPORT int MPI_Iallgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) {
  const Blocks send = {sendbuf, sendcount, sendtype}, receive = {recvbuf, recvcount, recvtype};
  const auto result = serve_later({__func__, Kind::kAllgather, send, receive}, comm, request);
  return result ? *result : PMPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
}

}  // namespace sennit::mpi
