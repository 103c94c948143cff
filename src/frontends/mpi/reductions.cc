// MPI_Allreduce, MPI_Reduce and MPI_Reduce_scatter_block.
//
// All ranks must choose alike between Sennit and MPI, so the choice rests on the communicator, the type and the
// operation. One rank alone turns to MPI only with arguments that MPI refuses without communicating.
#include <cstring>
#include <optional>

#include "buffers.h"
#include "predefined.h"
#include "registry.h"

namespace sennit::mpi {
namespace {

struct Reduction {
  Communicator* comm;
  size_t count;  // of Sennit's elements
  size_t bytes;
  size_t alignment;
  sennit_datatype type;
  sennit_op op;
};

// Nothing where the call is MPI's.
[[gnu::always_inline]] inline std::optional<Reduction> translate(int count, MPI_Datatype datatype, MPI_Op mpi_op,
                                                                 MPI_Comm handle) {
  Communicator* comm = find_communicator(handle);
  if (comm == nullptr || count < 0) return std::nullopt;
  const PredefinedType* type = predefined_types.find(datatype);
  const sennit_op op = to_sennit_op(mpi_op);
  if (type == nullptr || (type->ops >> op & 1) == 0) return std::nullopt;
  const auto elements = static_cast<size_t>(count);
  const size_t alignment = type->parts == 1 ? type->bytes : type->bytes / 2;
  return Reduction{comm, elements * type->parts, elements * type->bytes, alignment, type->element, op};
}

struct Buffers {
  const void* input;
  size_t input_bytes;
  void* output;
  size_t output_bytes;
};

template <class Run>
[[gnu::noinline, gnu::cold]] int run_on_copies(const char* call, Communicator& comm, Buffers buffers, Run run) {
  const Scratch scratch = allocate_scratch(buffers.input_bytes + buffers.output_bytes);
  if (!scratch) return comm.abandon_for_memory(call, buffers.input_bytes + buffers.output_bytes);
  // A null buffer stays null, for Sennit to refuse.
  void* input = buffers.input != nullptr ? std::memcpy(scratch.get(), buffers.input, buffers.input_bytes) : nullptr;
  void* output = buffers.output != nullptr ? scratch.get() + buffers.input_bytes : nullptr;
  const sennit_status status = run(input, output);
  if (status == SENNIT_SUCCESS && output != nullptr) std::memcpy(buffers.output, output, buffers.output_bytes);
  return comm.finish(call, status);
}

// MPI libraries put up with misaligned and partly overlapping buffers, which Sennit refuses. Only this rank knows of
// them, so it works on copies.
template <class Run>
[[gnu::always_inline]] inline int serve(const char* call, const Reduction& reduction, Buffers buffers, Run run) {
  const uintptr_t addresses = reinterpret_cast<uintptr_t>(buffers.input) | reinterpret_cast<uintptr_t>(buffers.output);
  const bool same = buffers.input == buffers.output && buffers.input_bytes == buffers.output_bytes;
  if ((addresses & (reduction.alignment - 1)) != 0 ||
      (!same && overlap(buffers.input, buffers.input_bytes, buffers.output, buffers.output_bytes))) [[unlikely]] {
    return run_on_copies(call, *reduction.comm, buffers, run);
  }
  return reduction.comm->finish(call, run(buffers.input, buffers.output));
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                    MPI_Comm comm) {
  const auto r = translate(count, datatype, op, comm);
  // Open MPI accepts one pointer for both buffers of a single element, so that is served.
  if (!r || recvbuf == MPI_IN_PLACE || (sendbuf == recvbuf && sendbuf != nullptr && count > 1) || !r->comm->ready()) {
    count_passed();
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  }
  const Buffers buffers = {sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, r->bytes, recvbuf, r->bytes};
  return serve("MPI_Allreduce", *r, buffers, [r = *r](const void* input, void* output) {
    return sennit_all_reduce(input, output, r.count, r.type, r.op, r.comm->sennit(), SENNIT_BLOCKING);
  });
}

SENNIT_MPI_EXPORT int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                 int root, MPI_Comm comm) {
  const auto r = translate(count, datatype, op, comm);
  const bool is_root = r && r->comm->rank() == root;
  const bool refused = is_root ? recvbuf == MPI_IN_PLACE || (sendbuf == recvbuf && count > 0) : sendbuf == MPI_IN_PLACE;
  if (!r || refused || !r->comm->has_rank(root) || !r->comm->ready()) {
    count_passed();
    return PMPI_Reduce(sendbuf, recvbuf, count, datatype, op, root, comm);
  }
  const Buffers buffers = {sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, r->bytes, is_root ? recvbuf : nullptr,
                           is_root ? r->bytes : 0};
  return serve("MPI_Reduce", *r, buffers, [r = *r, root](const void* input, void* output) {
    return sennit_reduce(input, output, r.count, r.type, r.op, root, r.comm->sennit(), SENNIT_BLOCKING);
  });
}

SENNIT_MPI_EXPORT int MPI_Reduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype,
                                               MPI_Op op, MPI_Comm comm) {
  constexpr const char* kCall = "MPI_Reduce_scatter_block";
  const auto r = translate(recvcount, datatype, op, comm);
  if (!r || recvbuf == MPI_IN_PLACE || !r->comm->ready()) {
    count_passed();
    return PMPI_Reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm);
  }
  const auto run = [r = *r](const void* input, void* output) {
    return sennit_reduce_scatter(input, output, r.count, r.type, r.op, r.comm->sennit(), SENNIT_BLOCKING);
  };
  const bool in_place = sendbuf == MPI_IN_PLACE;
  if (!in_place || reinterpret_cast<uintptr_t>(recvbuf) % r->alignment != 0) {
    return serve(kCall, *r, {in_place ? recvbuf : sendbuf, r->bytes * r->comm->size(), recvbuf, r->bytes}, run);
  }
  // In place, Sennit leaves the result in this rank's block, and MPI wants it in the first.
  void* own_block = block_at(recvbuf, r->comm->rank(), r->bytes);
  const sennit_status status = run(recvbuf, own_block);
  if (status == SENNIT_SUCCESS && own_block != recvbuf) std::memcpy(recvbuf, own_block, r->bytes);
  return r->comm->finish(kCall, status);
}

}  // namespace sennit::mpi
