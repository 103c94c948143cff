// From checked arguments to a running or queued call.
#pragma once

#include "runtime/arguments.h"
#include "runtime/driver.h"
#include "runtime/group.h"

namespace sennit {

// What a collective's buffer holds.
enum class Holds : uint8_t {
  kNothing,
  kArray,      // one array, which the schedule cuts up
  kOwnBlock,   // this rank's block
  kAllBlocks,  // a block for each rank
};

struct Roles {
  Holds input;
  Holds output;
};

constexpr Roles roles_in(Collective collective, bool is_root) {
  using enum Holds;
  switch (collective) {
    case Collective::kAllReduce:
      return {kArray, kArray};
    case Collective::kAllGather:
      return {kOwnBlock, kAllBlocks};
    case Collective::kReduceScatter:
      return {kAllBlocks, kOwnBlock};
    case Collective::kBroadcast:
      return {is_root ? kArray : kNothing, kArray};
    case Collective::kReduce:
      return {kArray, is_root ? kArray : kNothing};
    case Collective::kAllToAll:
      return {kAllBlocks, kAllBlocks};
    case Collective::kGather:
      return {kOwnBlock, is_root ? kAllBlocks : kNothing};
    case Collective::kScatter:
      return {is_root ? kAllBlocks : kNothing, kOwnBlock};
    case Collective::kSend:
      return {kArray, kNothing};
    case Collective::kRecv:
      return {kNothing, kArray};
    case Collective::kBarrier:
      break;
  }
  return {kNothing, kNothing};
}

// Checks and fills in what even and uneven forms share.
[[gnu::always_inline]] inline Call begin_call(Communicator& comm, Collective collective, Type type, sennit_op op,
                                              int root) {
  Call call{.comm = &comm, .shape = {.collective = collective}, .binding = {}};
  if (has_root(collective)) call.shape.root = checked_rank(comm, "root", root);
  if (is_point_to_point(collective)) call.shape.root = checked_rank(comm, "peer", root);
  if (!is_point_to_point(collective)) call.tag = comm.tag;
  if (reduces(collective)) {
    bind_op(comm, op, type, call.binding);
    call.shape.type = type;
    call.shape.op = call.binding.op;
  }
  return call;
}

constexpr bool is_array(Collective collective) {
  return roles_in(collective, true).input == Holds::kArray || roles_in(collective, true).output == Holds::kArray;
}

constexpr bool moves_nothing(const CallShape& shape) {
  return shape.bytes == 0 && !shape.uneven && shape.collective != Collective::kBarrier;
}

// Blocks of whole cache lines, so that no two ranks write one line.
inline void cut_arrays(const CallShape& shape, uint32_t blocks, Binding& binding) {
  if (!is_array(shape.collective) || blocks == 1) return;
  for (Buffer* buffer : {&binding.input, &binding.output}) {
    buffer->stride = buffer->block_bytes = round_up((shape.bytes + blocks - 1) / blocks, kCacheLine);
  }
}

// For the host. Requires the shape and both buffers.
void plan_call(Call& call);

inline bool runs_at_once(sennit_stream stream) {
  return stream.kind == SENNIT_STREAM_BLOCKING && Group::open_on_this_thread() == nullptr;
}

// Plans the call, and then runs it, queues it, or adds it to the open group. It may leave the communicator early.
void issue(Entered& entered, Call& call, sennit_stream stream);

}  // namespace sennit
