// The C API: collectives with one count, and point to point.
#include "runtime/agreement.h"
#include "runtime/boundary.h"
#include "runtime/issue.h"

using namespace sennit;

namespace {

struct Arguments {
  const void* input;
  void* output;
  size_t count;
  sennit_datatype type;
  sennit_op op = SENNIT_SUM;
  int root = 0;
};

[[gnu::always_inline]] inline Buffer even_buffer(const char* role, Holds holds, const void* pointer, size_t bytes,
                                                 Type type, int ranks) {
  if (holds == Holds::kNothing) return {};
  const size_t total = holds == Holds::kAllBlocks ? bytes * ranks : bytes;
  std::byte* base = checked_buffer(role, pointer, total, size_of(type));
  return holds == Holds::kOwnBlock ? Buffer::one_block(base, bytes) : Buffer::equal_blocks(base, bytes, total);
}

// Blocks of whole cache lines, so that no two ranks write one line.
void cut_array(Buffer& buffer, size_t bytes, uint32_t blocks) {
  buffer.stride = buffer.block_bytes = round_up((bytes + blocks - 1) / blocks, kCacheLine);
}

template <Collective collective>
[[gnu::always_inline]] inline Call build(Communicator& comm, const Arguments& arguments) {
  const Type type = checked_type(arguments.type);
  Call call = begin_call(comm, collective, type, arguments.op, arguments.root);
  Binding& binding = call.binding;
  constexpr Roles kOnRoot = roles_in(collective, true);
  constexpr bool kIsArray = kOnRoot.input == Holds::kArray || kOnRoot.output == Holds::kArray;
  const size_t bytes = call.shape.bytes = checked_bytes("count", arguments.count, type, kIsArray ? 1 : comm.size);
  const Roles roles = roles_in(collective, comm.rank == arguments.root);
  binding.input = even_buffer("input", roles.input, arguments.input, bytes, type, comm.size);
  binding.output = even_buffer("output", roles.output, arguments.output, bytes, type, comm.size);
  if (overlap(binding.input, binding.output)) {
    const size_t own = kIsArray ? 0 : comm.rank;
    binding.in_place =
        binding.input.base + own * binding.input.stride == binding.output.base + own * binding.output.stride;
    if (!binding.in_place) refuse_overlapping_buffers();
  }
  if (bytes == 0 && collective != Collective::kBarrier) return call;
  plan_call(call);
  if (kIsArray && call.plan->blocks > 1) {
    cut_array(binding.input, bytes, call.plan->blocks);
    cut_array(binding.output, bytes, call.plan->blocks);
  }
  return call;
}

template <Collective collective>
[[gnu::always_inline]] inline sennit_status even(const char* function, const Arguments& arguments, sennit_comm comm,
                                                 sennit_stream stream) {
  return guarded(function, [&] {
    issue(comm, stream, [&](Communicator& entered) { return build<collective>(entered, arguments); });
  });
}

}  // namespace

AllGather sennit::all_gather_over(Communicator& comm) {
  return [&comm](const void* send, void* receive, size_t bytes) {
    Call call = build<Collective::kAllGather>(comm, {send, receive, bytes, SENNIT_UINT8});
    run_alone(call);
  };
}

sennit_status sennit_all_reduce(const void* input, void* output, size_t count, sennit_datatype type, sennit_op op,
                                sennit_comm comm, sennit_stream stream) {
  return even<Collective::kAllReduce>(__func__, {input, output, count, type, op}, comm, stream);
}

sennit_status sennit_reduce(const void* input, void* output, size_t count, sennit_datatype type, sennit_op op, int root,
                            sennit_comm comm, sennit_stream stream) {
  return even<Collective::kReduce>(__func__, {input, output, count, type, op, root}, comm, stream);
}

sennit_status sennit_broadcast(const void* input, void* output, size_t count, sennit_datatype type, int root,
                               sennit_comm comm, sennit_stream stream) {
  return even<Collective::kBroadcast>(__func__, {input, output, count, type, SENNIT_SUM, root}, comm, stream);
}

sennit_status sennit_all_gather(const void* input, void* output, size_t count, sennit_datatype type, sennit_comm comm,
                                sennit_stream stream) {
  return even<Collective::kAllGather>(__func__, {input, output, count, type}, comm, stream);
}

sennit_status sennit_reduce_scatter(const void* input, void* output, size_t count, sennit_datatype type, sennit_op op,
                                    sennit_comm comm, sennit_stream stream) {
  return even<Collective::kReduceScatter>(__func__, {input, output, count, type, op}, comm, stream);
}

sennit_status sennit_all_to_all(const void* input, void* output, size_t count, sennit_datatype type, sennit_comm comm,
                                sennit_stream stream) {
  return even<Collective::kAllToAll>(__func__, {input, output, count, type}, comm, stream);
}

sennit_status sennit_gather(const void* input, void* output, size_t count, sennit_datatype type, int root,
                            sennit_comm comm, sennit_stream stream) {
  return even<Collective::kGather>(__func__, {input, output, count, type, SENNIT_SUM, root}, comm, stream);
}

sennit_status sennit_scatter(const void* input, void* output, size_t count, sennit_datatype type, int root,
                             sennit_comm comm, sennit_stream stream) {
  return even<Collective::kScatter>(__func__, {input, output, count, type, SENNIT_SUM, root}, comm, stream);
}

sennit_status sennit_barrier(sennit_comm comm, sennit_stream stream) {
  return even<Collective::kBarrier>(__func__, {nullptr, nullptr, 0, SENNIT_UINT8}, comm, stream);
}

sennit_status sennit_send(const void* input, size_t count, sennit_datatype type, int peer, sennit_comm comm,
                          sennit_stream stream) {
  return even<Collective::kSend>(__func__, {input, nullptr, count, type, SENNIT_SUM, peer}, comm, stream);
}

sennit_status sennit_recv(void* output, size_t count, sennit_datatype type, int peer, sennit_comm comm,
                          sennit_stream stream) {
  return even<Collective::kRecv>(__func__, {nullptr, output, count, type, SENNIT_SUM, peer}, comm, stream);
}
