#include "runtime/issue.h"

namespace sennit {

void plan_call(Call& call) {
  Communicator& comm = *call.comm;
  const CallShape& shape = call.shape;
  Binding& binding = call.binding;
  call.algorithm = comm.selection.algorithm(shape);
  call.plan = &comm.planner.plan(shape.collective, call.algorithm, shape.root);
  binding.chunk_bytes = comm.selection.chunk_bytes(call.plan->widest_span);
  comm.windows.locate(binding.input);
  comm.windows.locate(binding.output);
  // An output that was just read as the input, or is read again, is in the cache already.
  const bool cached = call.plan->rereads_output ||
                      (binding.in_place && (reduces(shape.collective) || shape.collective == Collective::kAllToAll));
  binding.streaming = !cached && comm.selection.streams(binding.output.total_bytes);
}

void issue(Entered& entered, Call call, sennit_stream stream) {
  if (runs_at_once(stream) && !call.is_to_itself()) return run_alone(call);
  if (stream.kind == SENNIT_STREAM_CUDA) refuse_cuda("a CUDA stream");
  if (stream.kind != SENNIT_STREAM_BLOCKING && stream.kind != SENNIT_STREAM_HOST) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the stream's kind {} is not valid. Pass SENNIT_BLOCKING or sennit_on_host_stream().", stream.kind);
  }
  HostStream* host_stream =
      stream.kind == SENNIT_STREAM_HOST ? &HostStream::from(static_cast<sennit_host_stream>(stream.handle)) : nullptr;
  call.comm->throw_if_failed();
  const bool alone = Group::open_on_this_thread() == nullptr;
  Group& group = Group::of_this_thread();
  group.add(call, host_stream);
  if (!alone) return;
  entered.leave();
  group.start();
  group.end();
}

}  // namespace sennit
