// The collectives that only move data.
#include "serve.h"
#include "shortcut.h"

namespace sennit::mpi {
namespace {

struct Copy {
  Communicator* comm = nullptr;  // null unless the call is the usual one, with a predefined type
  size_t block = 0;              // in bytes
};

template <Look kLook>
[[gnu::always_inline]] inline Copy usual_copy(MPI_Comm handle, const void* input, const void* output, int count,
                                              MPI_Datatype datatype) {
  Communicator* comm = usual_communicator<kLook>(handle, input, output);
  if (comm == nullptr || count < 0 || output == MPI_IN_PLACE) return {};
  const PredefinedType* type = predefined_types.find(datatype);
  if (type == nullptr) return {};
  return {comm, static_cast<size_t>(count) * type->bytes};
}

template <Look kLook>
[[gnu::noinline]] int bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  constexpr const char* kCall = "MPI_Bcast";
  const auto [served, bytes] = usual_copy<kLook>(comm, buffer, buffer, count, datatype);
  if (served != nullptr && served->has_rank(root)) [[likely]] {
    return served->finish(
        kCall, sennit_broadcast(buffer, buffer, bytes, SENNIT_UINT8, root, served->at_hand(), SENNIT_BLOCKING));
  }
  if (kLook == Look::kGlance) return bcast<Look::kSearch>(buffer, count, datatype, root, comm);
  const Blocks data = {buffer, count, datatype};
  const auto result = serve({kCall, Kind::kBcast, data, data, false, root}, comm);
  return result ? *result : PMPI_Bcast(buffer, count, datatype, root, comm);
}

// An all-gather or an all-to-all.
template <Kind kKind, Look kLook>
[[gnu::noinline]] int exchange(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                               MPI_Datatype recvtype, MPI_Comm comm) {
  constexpr bool kGathers = kKind == Kind::kAllgather;
  constexpr const char* kCall = kGathers ? "MPI_Allgather" : "MPI_Alltoall";
  const auto [served, block] = usual_copy<kLook>(comm, sendbuf, recvbuf, recvcount, recvtype);
  if (served != nullptr) [[likely]] {
    const size_t all = block * served->size();
    const bool in_place = sendbuf == MPI_IN_PLACE;
    if (in_place || (sendtype == recvtype && sendcount == recvcount &&
                     !overlap(sendbuf, kGathers ? block : all, recvbuf, all))) [[likely]] {
      const void* input = in_place ? block_at(recvbuf, kGathers ? served->rank() : 0, block) : sendbuf;
      const auto in_sennit = kGathers ? sennit_all_gather : sennit_all_to_all;
      return served->finish(kCall, in_sennit(input, recvbuf, block, SENNIT_UINT8, served->at_hand(), SENNIT_BLOCKING));
    }
  }
  if (kLook == Look::kGlance) {
    return exchange<kKind, Look::kSearch>(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
  }
  const auto result = serve({kCall, kKind, {sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}}, comm);
  const auto in_mpi = kGathers ? PMPI_Allgather : PMPI_Alltoall;
  return result ? *result : in_mpi(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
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
  return bcast<Look::kGlance>(buffer, count, datatype, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                    int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  return exchange<Kind::kAllgather, Look::kGlance>(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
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
  return exchange<Kind::kAlltoall, Look::kGlance>(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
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
