// The C API: collectives with one count, and point to point.
#include "kernels/host/express.h"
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

template <Collective collective>
[[gnu::always_inline]] inline Call check(Communicator& comm, const Arguments& arguments) {
  const Type type = checked_type(arguments.type);
  Call call = begin_call(comm, collective, type, arguments.op, arguments.root);
  Binding& binding = call.binding;
  constexpr bool kIsArray = is_array(collective);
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
  return call;
}

template <Collective collective>
[[gnu::noinline]] Call build(Communicator& comm, const Arguments& arguments) {
  return check<collective>(comm, arguments);
}

// Builds the call again, so that the fast path need not keep it in memory.
template <Collective collective>
[[gnu::noinline]] void finish_express(Communicator& comm, Arguments arguments, uint64_t sequence, uint64_t signature,
                                      const BoundMove* next) {
  const CancellationDisabled uncancellable;
  Call call = build<collective>(comm, arguments);
  plan_call(call);
  call.sequence = sequence;
  call.binding.signature = signature;
  BoundLane& lane = call.plan->lanes[0];
  lane.cursor = {.move = static_cast<uint32_t>(next - lane.moves.data())};
  finish_alone(call);
}

// False if the call is not one for the fast path, and nothing has happened.
template <Collective collective>
[[gnu::always_inline]] inline bool try_express(Communicator& comm, const Arguments& arguments) {
  Call call = check<collective>(comm, arguments);
  const size_t bytes = call.shape.bytes;
  const std::optional<size_t> packet_limit = comm.selection.packet_limit_if_simple(call.shape);
  if (!packet_limit || moves_nothing(call.shape) || call.binding.op == Op::kPremulSum || call.is_to_itself() ||
      !comm.turns.is_drained() || comm.board.failed()) {
    return false;
  }
  Plan& plan = comm.planner.plan(collective, Algorithm::kOneShot, call.shape.root);
  call.algorithm = Algorithm::kOneShot;
  call.sign();
  const bool is_packet = bytes <= *packet_limit;
  if (comm.size > 1) comm.executor.note_use(is_packet ? MessageKind::kPacket : MessageKind::kStaged);
  const host::Kernels& kernels = *comm.options.kernels;
  const Binding& binding = call.binding;
  const host::SmallCall small{.input = binding.input.base,
                              .output = binding.output.base,
                              .input_stride = binding.input.stride,
                              .output_stride = binding.output.stride,
                              .bytes = bytes,
                              .signature = binding.signature + bytes,
                              .copy = kernels.copy,
                              .fold = kernels.fold[static_cast<int>(binding.type)][static_cast<int>(binding.op)],
                              .divisor = binding.divisor,
                              .polls = polls_for(comm)};
  const BoundMove* next = !is_packet           ? host::run_express<host::Carrier::kSlot>(plan, small)
                          : bytes > kCellBytes ? host::run_express<host::Carrier::kCells>(plan, small)
                                               : host::run_express<host::Carrier::kOneCell>(plan, small);
  if (next != nullptr) finish_express<collective>(comm, arguments, call.sequence, call.binding.signature, next);
  return true;
}

template <Collective collective>
[[gnu::noinline]] void issue_even(Entered& entered, Arguments arguments, sennit_stream stream) {
  const CancellationDisabled uncancellable;
  Call call = build<collective>(*entered, arguments);
  issue(entered, call, stream);
}

template <Collective collective>
[[gnu::always_inline]] inline sennit_status even(const char* function, const Arguments& arguments, sennit_comm comm,
                                                 sennit_stream stream) {
  return catching(
      function, [&]() __attribute__((always_inline)) {
        Entered entered(comm);
        if (runs_at_once(stream) && try_express<collective>(*entered, arguments)) return;
        issue_even<collective>(entered, arguments, stream);
      });
}

}  // namespace

AllGather sennit::all_gather_over(Communicator& comm, Purpose purpose) {
  return [&comm, purpose](const void* send, void* receive, size_t bytes) {
    Call call = build<Collective::kAllGather>(comm, {send, receive, bytes, SENNIT_UINT8});
    call.shape.purpose = purpose;
    call.tag = 0;
    plan_call(call);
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
