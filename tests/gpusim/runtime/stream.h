// Streams and events: each remembers the task, or during a capture the graph nodes, that later work must follow.
#pragma once

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/scheduler.h"

namespace gpusim::runtime {

struct Capture;

// A place in a capture.
struct CapturePoint {
  std::shared_ptr<Capture> capture;  // null outside one
  std::vector<cudaGraphNode_t> nodes;
};

struct Stream {
  int device = 0;
  uint64_t id = 0;
  unsigned flags = 0;
  int priority = 0;  // kept, and otherwise ignored: it promises no order
  bool is_legacy = false;
  TaskPtr last;
  CapturePoint captured;

  bool synchronizes_with_legacy() const { return !is_legacy && (flags & cudaStreamNonBlocking) == 0; }
};
using StreamPtr = std::shared_ptr<Stream>;

struct Event {
  int device = 0;
  unsigned flags = 0;
  TaskPtr recorded;
  CapturePoint captured;  // if it was last recorded in a capture
};

// Also takes the names of the current device's default streams.
StreamPtr find_stream(cudaStream_t handle);

// What the next work on a stream that is not capturing must follow.
Tasks predecessors(const Stream& stream);
// Appends work to the stream, or to its capture, and then returns null.
TaskPtr submit(Stream& stream, Work work, const TaskPtr& also_after = nullptr);
// For calls that return only when the work is done.
void submit_and_wait(Stream& stream, Work work);

// Runs a function of the program as CUDA does: it may make no CUDA call.
void run_host_function(const std::function<void()>& function);

void destroy_streams_of(int device);
void destroy_events_of(int device);

}  // namespace gpusim::runtime
