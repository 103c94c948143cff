#include "transfer.h"

#include <algorithm>

namespace sennit::mpi {

int Transfer::blocks_sent() const {
  switch (a_.kind) {
    case Kind::kBarrier:
      return 0;
    case Kind::kBcast:
      return is_root() ? 1 : 0;
    case Kind::kScatter:
      return is_root() ? comm_.size() : 0;
    case Kind::kAlltoall:
    case Kind::kReduceScatter:
      return comm_.size();
    default:
      return 1;
  }
}

// A root that would receive only what it sends has no output.
int Transfer::blocks_received() const {
  switch (a_.kind) {
    case Kind::kBarrier:
      return 0;
    case Kind::kBcast:
      return is_root() ? 0 : 1;
    case Kind::kScatter:
      return is_root() && a_.receive.address == MPI_IN_PLACE ? 0 : 1;
    case Kind::kReduce:
      return is_root() ? 1 : 0;
    case Kind::kGather:
      return is_root() ? comm_.size() : 0;
    case Kind::kAllgather:
    case Kind::kAlltoall:
      return comm_.size();
    default:
      return 1;
  }
}

bool Transfer::is_plausible(const Blocks& blocks, int number) const {
  if (number == 0) return true;
  if (blocks.address == MPI_IN_PLACE || blocks.type == MPI_DATATYPE_NULL || blocks.type == MPI_Datatype{}) return false;
  if (blocks.counts == nullptr) return blocks.count >= 0;
  return (reduces() || blocks.displacements != nullptr) &&
         std::all_of(blocks.counts, blocks.counts + number, [](int count) { return count >= 0; });
}

bool Transfer::choose_arithmetic() {
  const PredefinedType* type = predefined_types.find(a_.receive.type);
  op_ = to_sennit_op(a_.op);
  if (type == nullptr || !type->reduces_with(op_)) return false;
  type_ = type->element;
  unit_ = type->element_bytes;
  // MPI refuses one pointer for both buffers, but Open MPI accepts it for an all-reduce of a single element.
  if (a_.send.address != a_.receive.address || a_.kind == Kind::kReduceScatter) return true;
  return a_.kind == Kind::kReduce ? !is_root() || a_.receive.count == 0
                                  : a_.send.address == nullptr || a_.receive.count <= 1;
}

std::optional<int> Transfer::describe() {
  if (!comm_.has_rank(a_.root) || (reduces() && !choose_arithmetic())) return std::nullopt;
  Blocks &send = a_.send, &receive = a_.receive;
  if (a_.kind == Kind::kReduceScatter && send.counts != nullptr) receive.count = send.counts[comm_.rank()];
  const int sent = blocks_sent(), received = blocks_received();
  in_place_ = send.address == MPI_IN_PLACE && sent != 0 && received != 0 && a_.kind != Kind::kScatter;
  if (in_place_ && reduces()) send.address = receive.address;
  if (in_place_ && !reduces()) send = receive;
  if (!is_plausible(receive, received) || !is_plausible(send, in_place_ && !reduces() ? 0 : sent)) return std::nullopt;

  Layout layout = {};
  if (received != 0) {
    if (const int error = find_layout(receive.type, comm_.handle(), layout)) return error;
    output_.describe(receive, received, layout, unit_);
  }
  if (in_place_ && (a_.kind == Kind::kGather || a_.kind == Kind::kAllgather)) {
    const TypedBuffer own = output_.block(comm_.rank());
    send = {own.address, own.count, own.type};
  }
  if (sent != 0) {
    if (received == 0 || send.type != receive.type) {
      if (const int error = find_layout(send.type, comm_.handle(), layout)) return error;
    }
    input_.describe(send, sent, layout, unit_);
  }
  // All ranks see this mistake alike, and MPI may put up with it.
  const bool symmetric = !a_.uneven && (a_.kind == Kind::kAllgather || a_.kind == Kind::kAlltoall);
  if (symmetric && !own_block_fits()) return std::nullopt;
  return MPI_SUCCESS;
}

bool Transfer::own_block_fits() const {
  return blocks_sent() == 0 || blocks_received() == 0 ||
         input_.bytes_of(comm_.rank()) == output_.bytes_of(comm_.rank());
}

// MPI libraries put up with buffers that overlap in any way, and Sennit only with its own form of "in place".
void Transfer::separate_buffers() {
  if (!input_.overlaps(output_)) return;
  if (a_.kind == Kind::kReduceScatter) {
    if (output_.data() != input_.data_of(comm_.rank())) output_.use_copy();
  } else if (!in_place_) {
    input_.use_copy();
  }
}

int Transfer::prepare() {
  if (!own_block_fits()) {
    return raise_error(comm_.handle(), MPI_ERR_TRUNCATE,
                       std::string(a_.call) + " in Sennit: rank " + std::to_string(comm_.rank()) + " sends itself " +
                           std::to_string(input_.bytes_of(comm_.rank())) + " bytes but expects " +
                           std::to_string(output_.bytes_of(comm_.rank())) + ". Make the counts and types agree.");
  }
  separate_buffers();
  input_.place();
  output_.place();
  return input_.load(comm_.handle());
}

sennit_status Transfer::run(sennit_comm comm) const {
  const View &in = input_, &out = output_;
  const sennit_stream now = SENNIT_BLOCKING;
  const int root = a_.root;
  switch (a_.kind) {
    case Kind::kBarrier:
      return sennit_barrier(comm, now);
    case Kind::kBcast: {
      const View& only = is_root() ? in : out;
      return sennit_broadcast(only.data(), only.data(), only.count(), type_, root, comm, now);
    }
    case Kind::kGather:
      return a_.uneven ? sennit_gather_v(in.data(), in.count(), out.data(), out.counts(), out.displacements(), type_,
                                         root, comm, now)
                       : sennit_gather(in.data(), out.data(), in.count(), type_, root, comm, now);
    case Kind::kScatter: {
      const bool stays = blocks_received() == 0;
      void* output = stays ? in.data_of(root) : out.data();
      const size_t count = stays ? in.bytes_of(root) : out.count();
      return a_.uneven
                 ? sennit_scatter_v(in.data(), in.counts(), in.displacements(), output, count, type_, root, comm, now)
                 : sennit_scatter(in.data(), output, count, type_, root, comm, now);
    }
    case Kind::kAllgather:
      return a_.uneven ? sennit_all_gather_v(in.data(), out.data(), out.counts(), out.displacements(), type_, comm, now)
                       : sennit_all_gather(in.data(), out.data(), in.count(), type_, comm, now);
    case Kind::kAlltoall:
      return a_.uneven ? sennit_all_to_all_v(in.data(), in.counts(), in.displacements(), out.data(), out.counts(),
                                             out.displacements(), type_, comm, now)
                       : sennit_all_to_all(in.data(), out.data(), in.count(), type_, comm, now);
    case Kind::kAllreduce:
      return sennit_all_reduce(in.data(), out.data(), in.count(), type_, op_, comm, now);
    case Kind::kReduce:
      return sennit_reduce(in.data(), out.data(), in.count(), type_, op_, root, comm, now);
    default:
      return a_.uneven ? sennit_reduce_scatter_v(in.data(), in.counts(), nullptr, out.data(), type_, op_, comm, now)
                       : sennit_reduce_scatter(in.data(), out.data(), out.count(), type_, op_, comm, now);
  }
}

}  // namespace sennit::mpi
