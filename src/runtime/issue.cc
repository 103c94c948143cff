#include "runtime/issue.h"

namespace sennit {

bool defer(const Call& call, sennit_stream stream) {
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
  if (alone) group.start();
  return alone;
}

}  // namespace sennit
