// The collectives that reduce. A short cut makes the same Sennit call as serve() would.
#include <cstring>

#include "gpu.h"
#include "registry.h"
#include "serve.h"

namespace sennit::mpi {
namespace {

struct Reduction {
  size_t count;  // of Sennit's elements
  size_t bytes;
  sennit_datatype type;
  sennit_op op;
};

// Nothing unless the call is the usual one: served, with aligned host buffers, and with nothing queued.
[[gnu::always_inline]] inline std::optional<Reduction> usual_reduction(const Communicator* comm, const void* input,
                                                                       const void* output, int count,
                                                                       MPI_Datatype datatype, MPI_Op mpi_op) {
  if (comm == nullptr || comm->at_hand() == nullptr || count < 0) return std::nullopt;
  const PredefinedType* type = predefined_types.find(datatype);
  const sennit_op op = to_sennit_op(mpi_op);
  if (type == nullptr || !type->reduces_with(op) || input == MPI_IN_PLACE || output == MPI_IN_PLACE) {
    return std::nullopt;
  }
  const uintptr_t addresses = reinterpret_cast<uintptr_t>(input) | reinterpret_cast<uintptr_t>(output);
  if ((addresses & (type->element_bytes() - 1)) != 0 || either_is_on_gpu(input, output)) return std::nullopt;
  const auto elements = static_cast<size_t>(count);
  return Reduction{elements * type->parts, elements * type->bytes, type->element, op};
}

Arguments even_reduction(const char* call, Kind kind, const void* send, void* receive, int count, MPI_Datatype type,
                         MPI_Op op, int root = 0) {
  return {call, kind, {send, count, type}, {receive, count, type}, false, root, op};
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                    MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  const bool in_place = sendbuf == MPI_IN_PLACE;
  const void* input = in_place ? recvbuf : sendbuf;
  const auto r = usual_reduction(served, input, recvbuf, count, datatype, op);
  if (r && (in_place || !overlap(input, r->bytes, recvbuf, r->bytes))) [[likely]] {
    return served->finish(
        __func__, sennit_all_reduce(input, recvbuf, r->count, r->type, r->op, served->at_hand(), SENNIT_BLOCKING));
  }
  return reduce(even_reduction(__func__, Kind::kAllreduce, sendbuf, recvbuf, count, datatype, op), comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                 int root, MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  const bool is_root = served != nullptr && served->rank() == root;
  const bool in_place = is_root && sendbuf == MPI_IN_PLACE;
  const void* input = in_place ? recvbuf : sendbuf;
  void* output = is_root ? recvbuf : nullptr;
  const auto r = usual_reduction(served, input, output, count, datatype, op);
  if (r && served->has_rank(root) && (in_place || !is_root || !overlap(input, r->bytes, output, r->bytes))) [[likely]] {
    return served->finish(
        __func__, sennit_reduce(input, output, r->count, r->type, r->op, root, served->at_hand(), SENNIT_BLOCKING));
  }
  return reduce(even_reduction(__func__, Kind::kReduce, sendbuf, recvbuf, count, datatype, op, root), comm);
}

SENNIT_MPI_EXPORT int MPI_Reduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype,
                                               MPI_Op op, MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  const bool in_place = sendbuf == MPI_IN_PLACE;
  const void* input = in_place ? recvbuf : sendbuf;
  const auto r = usual_reduction(served, input, recvbuf, recvcount, datatype, op);
  if (r && (in_place || !overlap(input, r->bytes * served->size(), recvbuf, r->bytes))) [[likely]] {
    // In place, Sennit leaves the result in this rank's block, and MPI wants it in the first.
    void* output = in_place ? block_at(recvbuf, served->rank(), r->bytes) : recvbuf;
    const sennit_status status =
        sennit_reduce_scatter(input, output, r->count, r->type, r->op, served->at_hand(), SENNIT_BLOCKING);
    if (status == SENNIT_SUCCESS && output != recvbuf) std::memcpy(recvbuf, output, r->bytes);
    return served->finish(__func__, status);
  }
  return reduce(even_reduction(__func__, Kind::kReduceScatter, sendbuf, recvbuf, recvcount, datatype, op), comm);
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
