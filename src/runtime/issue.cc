#include "runtime/issue.h"

#include "runtime/cuda/admission.h"

namespace sennit {
namespace {

void check_host_call(const Call& call, sennit_stream stream) {
  if (stream.kind != SENNIT_STREAM_BLOCKING && stream.kind != SENNIT_STREAM_HOST) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the stream's kind {} is not valid. Pass SENNIT_BLOCKING, sennit_on_host_stream() or sennit_cuda_stream().",
         stream.kind);
  }
  if (call.binding.scalar_on_device) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the operation's scalar is in device memory. Make the call on a CUDA stream, or create one with a host "
         "scalar.");
  }
  if (call.comm->options.check_pointers) gpu::check_host_pointers(call);
}

}  // namespace

void plan_call(Call& call) {
  if (moves_nothing(call.shape)) return;
  Communicator& comm = *call.comm;
  const CallShape& shape = call.shape;
  Binding& binding = call.binding;
  const Selection::Method& method = comm.selection.method(shape);
  call.algorithm = method.algorithm;
  call.plan = &comm.planner.plan(shape.collective, call.algorithm, shape.root);
  binding.chunk_bytes = method.chunk_bytes(call.plan->widest_span * growth_in(call.algorithm, shape.type));
  binding.slices = shape.uneven || shape.bytes > binding.chunk_bytes ? comm.planner.slices() : 1;
  binding.limits = &method.limits;
  cut_arrays(shape, call.plan->blocks, binding);
  comm.windows.locate(binding.input);
  comm.windows.locate(binding.output);
  // An output that was just read as the input, or is read again as by a network, is in the cache already.
  const bool cached = call.plan->rereads_output || call.plan->leaves_machine ||
                      (binding.in_place && (reduces(shape.collective) || shape.collective == Collective::kAllToAll));
  binding.streaming = !cached && comm.selection.streams(binding.output.total_bytes);
}

void issue(Entered& entered, Call& call, sennit_stream stream) {
  Communicator& comm = *call.comm;
  HostStream* host_stream = nullptr;
  if (stream.kind == SENNIT_STREAM_CUDA) {
    comm.throw_if_failed();
    call.shape.on_gpu = true;
    call.cuda_stream = stream.handle;
    gpu::admit_cuda_call(call);
    comm.windows.locate_on_gpu(call.binding.input);
    comm.windows.locate_on_gpu(call.binding.output);
  } else {
    check_host_call(call, stream);
    plan_call(call);
    if (runs_at_once(stream) && !call.is_to_itself()) return run_alone(call);
    if (stream.kind == SENNIT_STREAM_HOST)
      host_stream = &HostStream::from(static_cast<sennit_host_stream>(stream.handle));
    comm.throw_if_failed();
  }
  const bool alone = Group::open_on_this_thread() == nullptr;
  Group& group = Group::of_this_thread();
  group.add(call, host_stream);
  if (!alone) return;
  entered.leave();
  group.start();
  group.end();
}

}  // namespace sennit
