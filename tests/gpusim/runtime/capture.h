// Stream capture, and the calls that it forbids. A forbidden call fails and invalidates the capture.
#pragma once

#include "gpusim/runtime/graph.h"

namespace gpusim::runtime {

struct Capture {
  uint64_t id = 0;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  uint64_t thread = 0;
  bool is_invalid = false;
  bool has_ended = false;
  // These two are emptied at the end.
  std::vector<StreamPtr> streams;  // the first began it
  std::shared_ptr<Graph> graph;
};

// A blank node that follows the work captured on the stream so far.
Node& add_captured_node(Stream& stream);
// Waiting for a captured event: a stream that is not yet capturing joins the capture.
void follow_captured(const StreamPtr& stream, const CapturePoint& point);
void abandon_capture_begun_on(Stream& stream);

[[noreturn]] void invalidate(Capture& capture, cudaError_t code, const char* reason);
void require_valid(const Capture& capture);

// Whatever the modes:
void forbid_if_capturing(const Stream& stream);
void forbid_while_device_captures(int device);
void forbid_legacy_stream_during_capture(int device);
// For what CUDA calls "potentially unsafe", such as cudaMalloc: the modes of the thread and of the captures decide.
void forbid_if_capture_is_strict();

}  // namespace gpusim::runtime
