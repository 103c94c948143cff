#include "serve.h"

#include <numeric>

#include "gpu.h"
#include "registry.h"
#include "request.h"

namespace sennit::mpi {
namespace {

template <class Body>
std::optional<int> on_communicator(const char* call, MPI_Comm handle, Body body) {
  Communicator* comm = find_communicator(handle);
  try {
    const std::optional<int> result = comm != nullptr ? body(*comm) : std::nullopt;
    if (!result) count_passed();
    return result;
  } catch (const std::bad_alloc&) {
    return comm->abandon(raise_no_memory(handle, call));
  }
}

int reduce_in_mpi(const Arguments& a, const void* send, const void* receive, MPI_Comm comm) {
  void* output = const_cast<void*>(receive);
  const int count = a.receive.count;
  if (a.kind == Kind::kAllreduce) return PMPI_Allreduce(send, output, count, a.send.type, a.op, comm);
  if (a.kind == Kind::kReduce) return PMPI_Reduce(send, output, count, a.send.type, a.op, a.root, comm);
  if (a.kind == Kind::kScan) return PMPI_Scan(send, output, count, a.send.type, a.op, comm);
  if (a.kind == Kind::kExscan) return PMPI_Exscan(send, output, count, a.send.type, a.op, comm);
  return a.uneven ? PMPI_Reduce_scatter(send, output, a.send.counts, a.send.type, a.op, comm)
                  : PMPI_Reduce_scatter_block(send, output, count, a.send.type, a.op, comm);
}

int reduce_mirrors_in_mpi(const Arguments& a, const Communicator& comm) {
  const int* counts = a.send.counts;
  const int64_t own = counts != nullptr ? counts[comm.rank()] : a.receive.count;
  const int64_t all = counts != nullptr ? std::accumulate(counts, counts + comm.size(), int64_t{0})
                                        : own * (a.kind == Kind::kReduceScatter ? comm.size() : 1);
  const bool in_place = a.send.address == MPI_IN_PLACE;
  const int64_t received = a.kind == Kind::kReduce && comm.rank() != a.root ? 0 : in_place ? all : own;
  Layout layout = {};
  if (all > 0 && a.send.type != MPI_DATATYPE_NULL) {
    if (const int error = find_layout(a.send.type, comm.handle(), layout)) return error;
  }
  const auto mirror_of = [&](const void* address, int64_t count) -> std::optional<Mirror> {
    if (count <= 0 || layout.bytes == 0 || !is_on_gpu(displaced(address, layout.first))) return std::nullopt;
    return Mirror(address, count, layout);
  };
  std::optional<Mirror> send = mirror_of(a.send.address, in_place ? 0 : all);
  std::optional<Mirror> receive = mirror_of(a.receive.address, received);
  int error = send ? send->load(comm.handle()) : MPI_SUCCESS;
  if (error == MPI_SUCCESS && receive) error = receive->load(comm.handle());
  if (error != MPI_SUCCESS) return error;
  error = reduce_in_mpi(a, send ? send->address() : a.send.address, receive ? receive->address() : a.receive.address,
                        comm.handle());
  return error == MPI_SUCCESS && receive ? receive->store(comm.handle()) : error;
}

}  // namespace

std::optional<int> serve(const Arguments& arguments, MPI_Comm handle) {
  return on_communicator(arguments.call, handle, [&](Communicator& comm) -> std::optional<int> {
    Transfer transfer(arguments, comm);
    if (const std::optional<int> verdict = transfer.describe(); verdict != MPI_SUCCESS) return verdict;
    if (!comm.ready()) return std::nullopt;
    if (const int error = transfer.prepare()) return comm.abandon(error);
    comm.count_served();
    const Result result = comm.run([&](sennit_comm sennit) { return transfer.run(sennit); });
    return result.failed() ? raise_sennit_error(handle, arguments.call, result) : transfer.deliver();
  });
}

std::optional<int> serve_later(const Arguments& arguments, MPI_Comm handle, MPI_Request* request) {
  return on_communicator(arguments.call, handle, [&](Communicator& comm) -> std::optional<int> {
    if (request == nullptr) return std::nullopt;
    const auto pending = std::make_shared<Request>(arguments, comm);
    if (const std::optional<int> verdict = pending->transfer().describe(); verdict != MPI_SUCCESS) return verdict;
    if (!comm.ready_to_queue()) return std::nullopt;
    if (const int error = pending->transfer().prepare()) return comm.abandon(error);
    if (const int error = Request::start(pending, *request)) return comm.abandon(error);
    comm.count_served();
    return MPI_SUCCESS;
  });
}

int pass_reduction(const Arguments& arguments, MPI_Comm handle) {
  try {
    const bool on_gpu = either_is_on_gpu(arguments.send.address, arguments.receive.address);
    if (const Communicator* comm = on_gpu ? find_communicator(handle) : nullptr) {
      return reduce_mirrors_in_mpi(arguments, *comm);
    }
  } catch (const std::bad_alloc&) {
    return raise_no_memory(handle, arguments.call);
  }
  return reduce_in_mpi(arguments, arguments.send.address, arguments.receive.address, handle);
}

}  // namespace sennit::mpi
