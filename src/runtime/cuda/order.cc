#include "runtime/cuda/order.h"

namespace sennit::gpu {

void Order::before(Stream stream, const StreamInfo& info) {
  if (info.graph == nullptr) {
    // Once there is a graph, a replay may have come between any two calls.
    if (capture_ || (eager_stream_ && eager_stream_ != info.id)) driver().wait(stream, ended_.get(), false);
  } else if (capture_ != info.id) {
    driver().wait(stream, ended_.get(), true);
  } else if (captured_stream_ != stream) {
    driver().wait(stream, ended_in_capture_.get(), false);
  }
}

void Order::after(Stream stream, const StreamInfo& info) {
  driver().record(ended_.get(), stream, info.graph != nullptr);
  if (info.graph == nullptr) {
    eager_stream_ = info.id;
    return;
  }
  driver().record(ended_in_capture_.get(), stream, false);
  capture_ = info.id;
  captured_stream_ = stream;
}

void Order::chain(Stream leader, Stream waiter) {
  driver().record(joint_.get(), leader, false);
  driver().wait(waiter, joint_.get(), false);
}

}  // namespace sennit::gpu
