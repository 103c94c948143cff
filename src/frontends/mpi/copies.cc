// MPI_Bcast and MPI_Allgather.
//
// Ranks may describe the same data with different types, so Sennit moves bytes, and a type decides only whether this
// rank packs. One rank alone turns to MPI only with arguments that MPI forbids.
#include <cstring>

#include "buffers.h"
#include "layout.h"
#include "packing.h"
#include "registry.h"

namespace sennit::mpi {
namespace {

constexpr const char* kBcast = "MPI_Bcast";
constexpr const char* kAllgather = "MPI_Allgather";

bool is_plausible(int count, MPI_Datatype type) {
  return count >= 0 && type != MPI_DATATYPE_NULL && type != MPI_Datatype{};
}

// Saturates, so that an absurd size fails as too large instead of wrapping around to a small one.
size_t times(size_t bytes, int count) {
  size_t product = 0;
  return __builtin_mul_overflow(bytes, static_cast<size_t>(count), &product) ? SIZE_MAX : product;
}

int broadcast_bytes(void* data, size_t bytes, int root, Communicator& comm) {
  return comm.finish(kBcast, sennit_broadcast(data, data, bytes, SENNIT_UINT8, root, comm.sennit(), SENNIT_BLOCKING));
}

[[gnu::noinline]] int broadcast_packed(const TypedBuffer& buffer, size_t bytes, int root, Communicator& comm) {
  const Scratch scratch = allocate_scratch(bytes);
  if (!scratch) return comm.abandon_for_memory(kBcast, bytes);
  if (comm.rank() == root) {
    if (const int error = pack(buffer, scratch.get(), bytes, comm)) return comm.abandon(error);
  }
  if (const int error = broadcast_bytes(scratch.get(), bytes, root, comm)) return error;
  return comm.rank() == root ? MPI_SUCCESS : unpack(scratch.get(), bytes, buffer, comm);
}

// Gathers each rank's `block` bytes. A null output is left for Sennit to refuse.
[[gnu::always_inline]] inline int gather_bytes(const void* input, void* output, size_t block, Communicator& comm) {
  void* own_block = block_at(output, comm.rank(), block);
  if (input != own_block && overlap(input, block, output, block * comm.size()) && output != nullptr) [[unlikely]] {
    input = std::memmove(own_block, input, block);  // Open MPI puts up with this, and Sennit would not
  }
  return comm.finish(kAllgather, sennit_all_gather(input, output, block, SENNIT_UINT8, comm.sennit(), SENNIT_BLOCKING));
}

int pack_and_gather(const TypedBuffer& send, const Layout& layout, void* output, size_t block, Communicator& comm) {
  void* input = displaced(send.address, layout.first);
  if (!layout.is_packed(send.count) && output != nullptr) {
    input = block_at(output, comm.rank(), block);
    if (const int error = pack(send, input, block, comm)) return comm.abandon(error);
  }
  return gather_bytes(input, output, block, comm);
}

TypedBuffer block_of(int rank, const TypedBuffer& first_block, const Layout& layout) {
  return {displaced(first_block.address, layout.extent * first_block.count * rank), first_block.count,
          first_block.type};
}

int gather_and_unpack(const TypedBuffer& send, const Layout& send_layout, const TypedBuffer& receive,
                      const Layout& receive_layout, size_t block, Communicator& comm) {
  const size_t bytes = times(block, comm.size());
  const Scratch scratch = allocate_scratch(bytes);
  if (!scratch) return comm.abandon_for_memory(kAllgather, bytes);
  int error = pack_and_gather(send, send_layout, scratch.get(), block, comm);
  for (int rank = 0; rank < comm.size() && error == MPI_SUCCESS; ++rank) {
    error = unpack(block_at(scratch.get(), rank, block), block, block_of(rank, receive, receive_layout), comm);
  }
  return error;
}

[[gnu::noinline]] int gather_any_types(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                       int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  const bool in_place = sendbuf == MPI_IN_PLACE;
  if (served != nullptr && is_plausible(recvcount, recvtype) && recvbuf != MPI_IN_PLACE &&
      (in_place || is_plausible(sendcount, sendtype))) {
    const TypedBuffer receive = {recvbuf, recvcount, recvtype};
    Layout receive_layout;
    if (const int error = find_layout(recvtype, comm, receive_layout)) return error;
    const TypedBuffer send = in_place ? block_of(served->rank(), receive, receive_layout)
                                      : TypedBuffer{const_cast<void*>(sendbuf), sendcount, sendtype};
    Layout send_layout = receive_layout;
    if (send.type != recvtype) {
      if (const int error = find_layout(send.type, comm, send_layout)) return error;
    }
    const size_t block = times(receive_layout.bytes, recvcount);
    if (times(send_layout.bytes, send.count) == block && served->ready()) {
      return receive_layout.is_packed(static_cast<size_t>(recvcount) * served->size())
                 ? pack_and_gather(send, send_layout, displaced(recvbuf, receive_layout.first), block, *served)
                 : gather_and_unpack(send, send_layout, receive, receive_layout, block, *served);
    }
  }
  count_passed();
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  Communicator* served = find_communicator(comm);
  if (served != nullptr && served->has_rank(root) && is_plausible(count, datatype) && buffer != MPI_IN_PLACE) {
    Layout layout;
    if (const int error = find_layout(datatype, comm, layout)) return error;
    if (served->ready()) {
      const size_t bytes = times(layout.bytes, count);
      return layout.is_packed(count) ? broadcast_bytes(displaced(buffer, layout.first), bytes, root, *served)
                                     : broadcast_packed({buffer, count, datatype}, bytes, root, *served);
    }
  }
  count_passed();
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

SENNIT_MPI_EXPORT int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                    int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  // A short cut for the usual call, with one predefined type. It makes the same Sennit call as the general path.
  Communicator* served = find_communicator(comm);
  const PredefinedType* type = served != nullptr ? predefined_types.find(recvtype) : nullptr;
  const bool in_place = sendbuf == MPI_IN_PLACE;
  if (type != nullptr && recvcount >= 0 && recvbuf != MPI_IN_PLACE &&
      (in_place || (sendtype == recvtype && sendcount == recvcount)) && served->sennit() != nullptr) {
    const size_t block = static_cast<size_t>(recvcount) * type->bytes;
    return gather_bytes(in_place ? block_at(recvbuf, served->rank(), block) : sendbuf, recvbuf, block, *served);
  }
  return gather_any_types(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

}  // namespace sennit::mpi
