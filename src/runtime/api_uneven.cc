// The C API: collectives with a count for each rank.
#include "runtime/boundary.h"
#include "runtime/issue.h"

using namespace sennit;

namespace {

// A buffer of all blocks has arrays. One of a single block has a count, unless the other side's arrays give it.
struct Side {
  const void* pointer;
  const size_t* counts = nullptr;
  const size_t* displacements = nullptr;
  std::optional<size_t> count{};
};

struct UnevenCall {
  Collective collective;
  Side input;
  Side output;
  sennit_datatype type;
  sennit_op op = SENNIT_SUM;
  int root = 0;
};

Buffer own_block(const char* role, const Side& side, const Buffer& other_side, Type type, int rank) {
  const size_t bytes = side.count ? checked_bytes("count", *side.count, type) : other_side.block(rank).bytes;
  return Buffer::one_block(checked_buffer(role, side.pointer, bytes, size_of(type)), bytes);
}

uint64_t hash_of_lengths(const Buffer& buffer, int ranks) {
  uint64_t hash = 1;
  for (int rank = 0; rank < ranks; ++rank) hash = scramble(hash) + buffer.block(rank).bytes;
  return scramble(hash);
}

Call build(Communicator& comm, const UnevenCall& arguments) {
  const Type type = checked_type(arguments.type);
  Call call = begin_call(comm, arguments.collective, type, arguments.op, arguments.root);
  call.shape.uneven = true;
  Buffer &input = call.binding.input, &output = call.binding.output;
  const Roles roles = roles_in(arguments.collective, comm.rank == arguments.root);
  const auto all_blocks = [&](const char* role, const Side& side, std::vector<Extent>& extents) {
    return uneven_buffer(role, side.pointer, side.counts, side.displacements, type, comm.size, extents);
  };
  if (roles.input == Holds::kAllBlocks) input = all_blocks("input", arguments.input, comm.input_extents);
  if (roles.output == Holds::kAllBlocks) output = all_blocks("output", arguments.output, comm.output_extents);
  if (roles.input == Holds::kOwnBlock) input = own_block("input", arguments.input, output, type, comm.rank);
  if (roles.output == Holds::kOwnBlock) output = own_block("output", arguments.output, input, type, comm.rank);

  const size_t given = input.block(comm.rank).bytes, taken = output.block(comm.rank).bytes;
  if (roles.input != Holds::kNothing && roles.output != Holds::kNothing && given != taken) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "rank {} gives itself a count of {} but expects {}. Make the two equal.",
         comm.rank, given / size_of(type), taken / size_of(type));
  }
  call.binding.in_place = check_uneven_overlap(comm, input, output);
  if (arguments.collective == Collective::kAllGather) call.shape.bytes = hash_of_lengths(output, comm.size);
  if (arguments.collective == Collective::kReduceScatter) call.shape.bytes = hash_of_lengths(input, comm.size);
  return call;
}

sennit_status uneven(const char* function, const UnevenCall& arguments, sennit_comm comm, sennit_stream stream) {
  return guarded(function, [&] {
    Entered entered(comm);
    Call call = build(*entered, arguments);
    issue(entered, call, stream);
  });
}

}  // namespace

sennit_status sennit_all_gather_v(const void* input, void* output, const size_t* counts, const size_t* displacements,
                                  sennit_datatype type, sennit_comm comm, sennit_stream stream) {
  return uneven(__func__, {Collective::kAllGather, {input}, {output, counts, displacements}, type}, comm, stream);
}

sennit_status sennit_reduce_scatter_v(const void* input, const size_t* counts, const size_t* displacements,
                                      void* output, sennit_datatype type, sennit_op op, sennit_comm comm,
                                      sennit_stream stream) {
  return uneven(__func__, {Collective::kReduceScatter, {input, counts, displacements}, {output}, type, op}, comm,
                stream);
}

sennit_status sennit_all_to_all_v(const void* input, const size_t* input_counts, const size_t* input_displacements,
                                  void* output, const size_t* output_counts, const size_t* output_displacements,
                                  sennit_datatype type, sennit_comm comm, sennit_stream stream) {
  const Side sent{input, input_counts, input_displacements}, received{output, output_counts, output_displacements};
  return uneven(__func__, {Collective::kAllToAll, sent, received, type}, comm, stream);
}

sennit_status sennit_gather_v(const void* input, size_t count, void* output, const size_t* counts,
                              const size_t* displacements, sennit_datatype type, int root, sennit_comm comm,
                              sennit_stream stream) {
  const Side sent{.pointer = input, .count = count}, received{output, counts, displacements};
  return uneven(__func__, {Collective::kGather, sent, received, type, SENNIT_SUM, root}, comm, stream);
}

sennit_status sennit_scatter_v(const void* input, const size_t* counts, const size_t* displacements, void* output,
                               size_t count, sennit_datatype type, int root, sennit_comm comm, sennit_stream stream) {
  const Side sent{input, counts, displacements}, received{.pointer = output, .count = count};
  return uneven(__func__, {Collective::kScatter, sent, received, type, SENNIT_SUM, root}, comm, stream);
}
