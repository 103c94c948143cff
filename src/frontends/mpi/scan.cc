// Prefix reductions. Sennit has none, so a short one is an all-gather and local folds, and a long one is MPI's.
#include "registry.h"
#include "serve.h"

namespace sennit::mpi {
namespace {

constexpr size_t kMostGathered = 8192;

int scan(const Arguments& a, MPI_Comm handle) {
  const Communicator* comm = find_communicator(handle);
  const int count = a.send.count;
  MPI_Datatype datatype = a.send.type;
  void* output = const_cast<void*>(a.receive.address);
  const PredefinedType* type = comm != nullptr ? predefined_types.find(datatype) : nullptr;
  const size_t bytes = type != nullptr && count > 0 ? static_cast<size_t>(count) * type->bytes : 0;
  const int last = bytes != 0 ? comm->rank() - (a.kind == Kind::kExscan ? 1 : 0) : 0;
  if (bytes == 0 || bytes * comm->size() > kMostGathered || !type->reduces_with(to_sennit_op(a.op)) ||
      output == MPI_IN_PLACE || (output == nullptr && last >= 0)) {
    count_passed();
    return pass_reduction(a, handle);
  }

  alignas(std::max_align_t) std::byte all[kMostGathered];
  const void* input = a.send.address == MPI_IN_PLACE ? output : a.send.address;
  const auto result = serve({a.call, Kind::kAllgather, {input, count, datatype}, {all, count, datatype}}, handle);
  if (!result) return pass_reduction(a, handle);
  if (*result != MPI_SUCCESS || last < 0) return *result;
  for (int rank = 1; rank <= last; ++rank) {
    PMPI_Reduce_local(block_at(all, rank - 1, bytes), block_at(all, rank, bytes), count, datatype, a.op);
  }
  return unpack(block_at(all, last, bytes), {output, count, datatype}, layout_of(*type), handle);
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Scan(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                               MPI_Comm comm) {
  return scan(even_reduction(__func__, Kind::kScan, sendbuf, recvbuf, count, datatype, op), comm);
}

SENNIT_MPI_EXPORT int MPI_Exscan(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                 MPI_Comm comm) {
  return scan(even_reduction(__func__, Kind::kExscan, sendbuf, recvbuf, count, datatype, op), comm);
}

}  // namespace sennit::mpi
