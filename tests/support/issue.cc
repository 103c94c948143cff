#include "support/issue.h"

namespace sennit::test {
namespace {

const size_t* counts(const Blocks& blocks) { return blocks.counts.empty() ? nullptr : blocks.counts.data(); }
const size_t* displacements(const Blocks& blocks) { return blocks.packed ? nullptr : blocks.displacements.data(); }

sennit_status first_failure(sennit_status earlier, sennit_status later) {
  return earlier != SENNIT_SUCCESS ? earlier : later;
}

sennit_status send_block(const Arguments& a, size_t block, int peer) {
  const Blocks& blocks = a.layout.input;
  return sennit_send(a.input + blocks.displacements[block] * reference::size_of(a.call.type), blocks.counts[block],
                     a.call.type, peer, a.comm, a.stream);
}

sennit_status receive_block(const Arguments& a, size_t block, int peer) {
  const Blocks& blocks = a.layout.output;
  return sennit_recv(a.output + blocks.displacements[block] * reference::size_of(a.call.type), blocks.counts[block],
                     a.call.type, peer, a.comm, a.stream);
}

sennit_status exchange(const Arguments& a) {
  sennit_status status = sennit_group_start();
  for (size_t peer = 0; peer < a.layout.input.counts.size(); ++peer) {
    status = first_failure(status, send_block(a, peer, static_cast<int>(peer)));
    status = first_failure(status, receive_block(a, peer, static_cast<int>(peer)));
  }
  return first_failure(status, sennit_group_end());
}

sennit_status relay(const Arguments& a, int rank) {
  int ranks = 0;
  sennit_comm_size(a.comm, &ranks);
  if (ranks == 1) return exchange(a);  // a send to itself needs the group
  if (rank == a.call.root) return send_block(a, 0, (rank + 1) % ranks);
  return a.layout.output.counts.empty() ? SENNIT_SUCCESS : receive_block(a, 0, a.call.root);
}

sennit_status dispatch(const Arguments& arguments, sennit_op op, int rank) {
  const auto& [call, layout, input, output, comm, stream] = arguments;
  const sennit_datatype type = call.type;
  const Blocks& in = layout.input;
  const Blocks& out = layout.output;
  switch (call.collective) {
    case kAllReduce:
      return sennit_all_reduce(input, output, call.count, type, op, comm, stream);
    case kReduce:
      return sennit_reduce(input, output, call.count, type, op, call.root, comm, stream);
    case kBroadcast:
      return sennit_broadcast(input, output, call.count, type, call.root, comm, stream);
    case kAllGather:
      return sennit_all_gather(input, output, call.count, type, comm, stream);
    case kReduceScatter:
      return sennit_reduce_scatter(input, output, call.count, type, op, comm, stream);
    case kAllToAll:
      return sennit_all_to_all(input, output, call.count, type, comm, stream);
    case kGather:
      return sennit_gather(input, output, call.count, type, call.root, comm, stream);
    case kScatter:
      return sennit_scatter(input, output, call.count, type, call.root, comm, stream);
    case kAllGatherV:
      return sennit_all_gather_v(input, output, counts(out), displacements(out), type, comm, stream);
    case kReduceScatterV:
      return sennit_reduce_scatter_v(input, counts(in), displacements(in), output, type, op, comm, stream);
    case kAllToAllV:
      return sennit_all_to_all_v(input, counts(in), displacements(in), output, counts(out), displacements(out), type,
                                 comm, stream);
    case kGatherV:
      return sennit_gather_v(input, in.extent, output, counts(out), displacements(out), type, call.root, comm, stream);
    case kScatterV:
      return sennit_scatter_v(input, counts(in), displacements(in), output, out.extent, type, call.root, comm, stream);
    case kBarrier:
      return sennit_barrier(comm, stream);
    case kExchange:
      return exchange(arguments);
    case kRelay:
      return relay(arguments, rank);
  }
  return SENNIT_ERROR_INTERNAL;
}

}  // namespace

sennit_status issue(const Arguments& arguments, int rank) {
  const Call& call = arguments.call;
  if (call.op != kPremulSum) return dispatch(arguments, call.op, rank);
  // The scalar and the operation both go away as early as the API allows.
  reference::Bits scalar = 0;
  reference::store(&scalar, 0, call.type, arguments.layout.scalar);
  sennit_op op = SENNIT_SUM;
  sennit_status status = sennit_op_create_premul_sum(&op, &scalar, call.type, SENNIT_SCALAR_HOST, arguments.comm);
  if (status != SENNIT_SUCCESS) return status;
  scalar = 0;
  status = dispatch(arguments, op, rank);
  return first_failure(status, sennit_op_destroy(op, arguments.comm));
}

}  // namespace sennit::test
