// The C API: host streams and groups.
#include "runtime/boundary.h"
#include "runtime/group.h"

using namespace sennit;

sennit_status sennit_host_stream_create(sennit_host_stream* stream) {
  return guarded(__func__, [&] {
    require(stream, "stream") = nullptr;
    *stream = HostStream::create();
  });
}

sennit_status sennit_host_stream_destroy(sennit_host_stream stream) {
  return guarded(__func__, [&] {
    if (stream != nullptr && !static_cast<HostStream*>(stream)->is_inherited()) HostStream::from(stream).close();
  });
}

sennit_status sennit_host_stream_synchronize(sennit_host_stream stream) {
  return guarded(__func__, [&] { HostStream::from(stream).synchronize(); });
}

sennit_status sennit_host_stream_query(sennit_host_stream stream) {
  bool idle = true;
  const sennit_status status = guarded(__func__, [&] { idle = HostStream::from(stream).query(); });
  return idle ? status : SENNIT_IN_PROGRESS;
}

sennit_status sennit_host_stream_add_callback(sennit_host_stream stream, sennit_callback callback, void* user_data) {
  return guarded(__func__, [&] {
    HostStream& host_stream = HostStream::from(stream);
    require(callback, "callback");
    HostStream::Slip slip = host_stream.take_slip();
    slip.front().callback = callback;
    slip.front().user_data = user_data;
    host_stream.submit(std::move(slip));
  });
}

sennit_status sennit_group_start(void) {
  return guarded(__func__, [] { Group::of_this_thread().start(); });
}

sennit_status sennit_group_end(void) {
  return guarded(__func__, [] { Group::of_this_thread().end(); });
}

sennit_status sennit_group_clear(void) {
  return guarded(__func__, [] { Group::of_this_thread().drop_contents(); });
}
