#include "packing.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "errors.h"
#include "gpu.h"
#include "large_type.h"

namespace sennit::mpi {
namespace {

// MPI_Pack counts bytes in an int and cannot split an element, but a message can be any size. This one travels on a
// communicator of its own, where none of the program's receives can match it.
int send_to_self(const TypedBuffer& from, const TypedBuffer& to, MPI_Comm comm) {
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group this_rank = MPI_GROUP_NULL;
  MPI_Comm alone = MPI_COMM_NULL;
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_group(comm, &everyone);
  PMPI_Group_incl(everyone, 1, &rank, &this_rank);
  int error = PMPI_Comm_create_group(comm, this_rank, 0, &alone);
  PMPI_Group_free(&this_rank);
  PMPI_Group_free(&everyone);
  if (error != MPI_SUCCESS) return error;

  PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
  error = PMPI_Sendrecv(from.address, from.count, from.type, 0, 0, to.address, to.count, to.type, 0, 0, alone,
                        MPI_STATUS_IGNORE);
  PMPI_Comm_free(&alone);
  if (error != MPI_SUCCESS) PMPI_Comm_call_errhandler(comm, error);
  return error;
}

int check_gpu_copy(int cuda_error, size_t bytes, MPI_Comm comm) {
  if (cuda_error == 0) return MPI_SUCCESS;
  return raise_error(comm, MPI_ERR_BUFFER,
                     "Sennit could not copy " + std::to_string(bytes) + " bytes of a GPU buffer: CUDA error " +
                         std::to_string(cuda_error) + ". Check the count, and whether an earlier kernel failed.");
}

// MPICH packs from no null address, so MPI_BOTTOM needs the way of a message.
bool needs_message(const TypedBuffer& buffer, size_t bytes) { return bytes > INT_MAX || buffer.address == nullptr; }

int pack_on_host(const TypedBuffer& from, void* to, size_t bytes, MPI_Comm comm) {
  if (needs_message(from, bytes)) return send_to_self(from, {to, 1, LargeType(bytes, MPI_PACKED).get()}, comm);
  int position = 0;
  return PMPI_Pack(from.address, from.count, from.type, to, static_cast<int>(bytes), &position, comm);
}

int unpack_on_host(const void* from, size_t bytes, const TypedBuffer& to, MPI_Comm comm) {
  if (needs_message(to, bytes))
    return send_to_self({const_cast<void*>(from), 1, LargeType(bytes, MPI_PACKED).get()}, to, comm);
  int position = 0;
  return PMPI_Unpack(from, static_cast<int>(bytes), &position, to.address, to.count, to.type, comm);
}

}  // namespace

Mirror::Mirror(const void* address, size_t count, const Layout& layout) {
  const MPI_Aint to_last = layout.extent * static_cast<MPI_Aint>(count - 1);
  lowest_ = layout.first + std::min<MPI_Aint>(to_last, 0);
  bytes_ = static_cast<size_t>(layout.span + std::abs(to_last));
  gpu_ = displaced(address, lowest_);
  copy_ = allocate_scratch(bytes_);
}

int Mirror::load(MPI_Comm comm) { return check_gpu_copy(copy_from_gpu(copy_.get(), gpu_, bytes_), bytes_, comm); }
int Mirror::store(MPI_Comm comm) { return check_gpu_copy(copy_to_gpu(gpu_, copy_.get(), bytes_), bytes_, comm); }

int pack(const TypedBuffer& from, const Layout& layout, void* to, MPI_Comm comm) {
  const size_t bytes = layout.bytes * from.count;
  if (bytes == 0) return MPI_SUCCESS;
  const void* first = displaced(from.address, layout.first);
  const bool on_gpu = is_on_gpu(first);
  if (layout.is_packed(from.count)) {
    if (on_gpu) return check_gpu_copy(copy_from_gpu(to, first, bytes), bytes, comm);
    std::memcpy(to, first, bytes);
    return MPI_SUCCESS;
  }
  if (!on_gpu) return pack_on_host(from, to, bytes, comm);
  Mirror mirror(from.address, from.count, layout);
  if (const int error = mirror.load(comm)) return error;
  return pack_on_host({mirror.address(), from.count, from.type}, to, bytes, comm);
}

int unpack(const void* from, const TypedBuffer& to, const Layout& layout, MPI_Comm comm) {
  const size_t bytes = layout.bytes * to.count;
  if (bytes == 0) return MPI_SUCCESS;
  void* first = displaced(to.address, layout.first);
  const bool on_gpu = is_on_gpu(first);
  if (layout.is_packed(to.count)) {
    if (on_gpu) return check_gpu_copy(copy_to_gpu(first, from, bytes), bytes, comm);
    std::memcpy(first, from, bytes);
    return MPI_SUCCESS;
  }
  if (!on_gpu) return unpack_on_host(from, bytes, to, comm);
  Mirror mirror(to.address, to.count, layout);
  if (const int error = mirror.load(comm)) return error;
  if (const int error = unpack_on_host(from, bytes, {mirror.address(), to.count, to.type}, comm)) return error;
  return mirror.store(comm);
}

}  // namespace sennit::mpi
