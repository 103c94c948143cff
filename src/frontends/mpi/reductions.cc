// The collectives that reduce.
#include <cstring>

#include "serve.h"
#include "shortcut.h"

namespace sennit::mpi {
namespace {

struct Reduction {
  Communicator* comm = nullptr;  // null unless the call is the usual one: served, and with aligned buffers
  size_t count = 0;              // of Sennit's elements
  size_t bytes = 0;
  sennit_datatype type = SENNIT_UINT8;
  sennit_op op = kNoOp;
};

[[gnu::always_inline]] inline Reduction usual_reduction(Communicator* comm, const void* input, const void* output,
                                                        int count, MPI_Datatype datatype, MPI_Op mpi_op) {
  if (comm == nullptr || count < 0 || output == MPI_IN_PLACE) return {};
  const PredefinedType* type = predefined_types.find(datatype);
  if (type == nullptr) return {};
  const sennit_op op = to_sennit_op(mpi_op);
  const uintptr_t addresses = reinterpret_cast<uintptr_t>(input) | reinterpret_cast<uintptr_t>(output);
  if (!type->reduces_with(op) || (addresses & (type->element_bytes - 1U)) != 0) return {};
  const auto elements = static_cast<size_t>(count);
  return {comm, elements * type->parts, elements * type->bytes, type->element, op};
}

template <Look kLook>
[[gnu::noinline]] int allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                MPI_Comm comm) {
  constexpr const char* kCall = "MPI_Allreduce";
  const bool in_place = sendbuf == MPI_IN_PLACE;
  const void* input = in_place ? recvbuf : sendbuf;
  const Reduction r =
      usual_reduction(usual_communicator<kLook>(comm, input, recvbuf), input, recvbuf, count, datatype, op);
  if (r.comm != nullptr && (in_place || !overlap(input, r.bytes, recvbuf, r.bytes))) [[likely]] {
    return r.comm->finish(kCall,
                          sennit_all_reduce(input, recvbuf, r.count, r.type, r.op, r.comm->at_hand(), SENNIT_BLOCKING));
  }
  if (kLook == Look::kGlance) return allreduce<Look::kSearch>(sendbuf, recvbuf, count, datatype, op, comm);
  return reduce(even_reduction(kCall, Kind::kAllreduce, sendbuf, recvbuf, count, datatype, op), comm);
}

template <Look kLook>
[[gnu::noinline]] int reduce_to_root(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                     int root, MPI_Comm comm) {
  constexpr const char* kCall = "MPI_Reduce";
  Communicator* served = usual_communicator<kLook>(comm, sendbuf, recvbuf);
  if (served != nullptr && served->has_rank(root)) [[likely]] {
    const bool is_root = served->rank() == root;
    const bool in_place = sendbuf == MPI_IN_PLACE;
    const void* input = in_place ? recvbuf : sendbuf;
    void* output = is_root ? recvbuf : nullptr;
    const Reduction r = usual_reduction(served, input, output, count, datatype, op);
    if (r.comm != nullptr && (is_root ? in_place || !overlap(input, r.bytes, output, r.bytes) : !in_place)) [[likely]] {
      return served->finish(
          kCall, sennit_reduce(input, output, r.count, r.type, r.op, root, served->at_hand(), SENNIT_BLOCKING));
    }
  }
  if (kLook == Look::kGlance) return reduce_to_root<Look::kSearch>(sendbuf, recvbuf, count, datatype, op, root, comm);
  return reduce(even_reduction(kCall, Kind::kReduce, sendbuf, recvbuf, count, datatype, op, root), comm);
}

template <Look kLook>
[[gnu::noinline]] int reduce_scatter_block(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                                           MPI_Op op, MPI_Comm comm) {
  constexpr const char* kCall = "MPI_Reduce_scatter_block";
  const bool in_place = sendbuf == MPI_IN_PLACE;
  const void* input = in_place ? recvbuf : sendbuf;
  const Reduction r =
      usual_reduction(usual_communicator<kLook>(comm, input, recvbuf), input, recvbuf, count, datatype, op);
  if (r.comm != nullptr && !in_place && !overlap(input, r.bytes * r.comm->size(), recvbuf, r.bytes)) [[likely]] {
    return r.comm->finish(
        kCall, sennit_reduce_scatter(input, recvbuf, r.count, r.type, r.op, r.comm->at_hand(), SENNIT_BLOCKING));
  }
  if (kLook == Look::kGlance) return reduce_scatter_block<Look::kSearch>(sendbuf, recvbuf, count, datatype, op, comm);
  if (r.comm == nullptr || !in_place) {
    return reduce(even_reduction(kCall, Kind::kReduceScatter, sendbuf, recvbuf, count, datatype, op), comm);
  }
  // In place, Sennit leaves the result in this rank's block, and MPI wants it in the first.
  void* own = block_at(recvbuf, r.comm->rank(), r.bytes);
  const sennit_status status =
      sennit_reduce_scatter(input, own, r.count, r.type, r.op, r.comm->at_hand(), SENNIT_BLOCKING);
  if (status == SENNIT_SUCCESS && own != recvbuf) std::memcpy(recvbuf, own, r.bytes);
  return r.comm->finish(kCall, status);
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                    MPI_Comm comm) {
  return allreduce<Look::kGlance>(sendbuf, recvbuf, count, datatype, op, comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                 int root, MPI_Comm comm) {
  return reduce_to_root<Look::kGlance>(sendbuf, recvbuf, count, datatype, op, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype,
                                               MPI_Op op, MPI_Comm comm) {
  return reduce_scatter_block<Look::kGlance>(sendbuf, recvbuf, recvcount, datatype, op, comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce_scatter(const void* sendbuf, void* recvbuf, const int recvcounts[],
                                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  const Blocks send = uneven_blocks(sendbuf, recvcounts, nullptr, datatype);
  return reduce({__func__, Kind::kReduceScatter, send, {recvbuf, 0, datatype}, true, 0, op}, comm);
}

SENNIT_MPI_EXPORT int MPI_Iallreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                     MPI_Comm comm, MPI_Request* request) {
  const auto result =
      serve_later(even_reduction(__func__, Kind::kAllreduce, sendbuf, recvbuf, count, datatype, op), comm, request);
  return result ? *result : PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

SENNIT_MPI_EXPORT int MPI_Ireduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount,
                                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  const auto result = serve_later(
      even_reduction(__func__, Kind::kReduceScatter, sendbuf, recvbuf, recvcount, datatype, op), comm, request);
  return result ? *result : PMPI_Ireduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, request);
}

}  // namespace sennit::mpi
