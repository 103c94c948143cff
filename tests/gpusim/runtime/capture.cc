#include "gpusim/runtime/capture.h"

#include <algorithm>
#include <utility>

namespace gpusim::runtime {
namespace {

std::vector<std::shared_ptr<Capture>>& open_captures() {
  static auto& captures = *new std::vector<std::shared_ptr<Capture>>;
  return captures;
}

cudaGraph_t graph_handle(const Capture& capture) { return reinterpret_cast<cudaGraph_t>(capture.graph.get()); }

void require_mode(cudaStreamCaptureMode mode) {
  require(mode >= cudaStreamCaptureModeGlobal && mode <= cudaStreamCaptureModeRelaxed, "unknown capture mode");
}

void forbid_during(const std::function<bool(const Capture&)>& conflicts, cudaError_t code, const char* reason) {
  bool is_allowed = true;
  for (const auto& capture : open_captures()) {
    if (!conflicts(*capture)) continue;
    capture->is_invalid = true;
    is_allowed = false;
  }
  require(is_allowed, reason, code);
}

bool blocks_legacy_stream(const Capture& capture, int device) {
  return std::any_of(capture.streams.begin(), capture.streams.end(), [&](const StreamPtr& stream) {
    return stream->device == device && stream->synchronizes_with_legacy();
  });
}

// Whether every node leads to the end of the stream that began the capture.
bool is_joined(const Capture& capture) {
  const auto& nodes = capture.graph->nodes;
  std::vector<char> leads_to_end(nodes.size());
  for (cudaGraphNode_t last : capture.streams.front()->captured.nodes) leads_to_end[node_of(last).index] = 1;
  for (size_t i = nodes.size(); i-- > 0;) {
    if (!leads_to_end[i]) return false;
    for (const size_t earlier : nodes[i].after) leads_to_end[earlier] = 1;
  }
  return true;
}

void end_capture(const std::shared_ptr<Capture>& capture, bool keeps_graph) {
  if (!keeps_graph) Graphs::all().erase(graph_handle(*capture));
  std::exchange(capture->graph, nullptr)->is_being_captured = false;
  capture->has_ended = true;
  for (const StreamPtr& stream : std::exchange(capture->streams, {})) stream->captured = {};
  std::erase(open_captures(), capture);
}

cudaStreamCaptureStatus status_of(const Stream& stream) {
  for (const auto& capture : open_captures()) {
    require(!stream.is_legacy || !blocks_legacy_stream(*capture, stream.device), "a blocking stream is capturing",
            cudaErrorStreamCaptureImplicit);
  }
  if (!stream.captured.capture) return cudaStreamCaptureStatusNone;
  return stream.captured.capture->is_invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

}  // namespace

Node& add_captured_node(Stream& stream) {
  require_valid(*stream.captured.capture);
  auto& nodes = stream.captured.capture->graph->nodes;
  Node& node = nodes.emplace_back();
  node.index = nodes.size() - 1;
  for (cudaGraphNode_t earlier : stream.captured.nodes) node.after.push_back(node_of(earlier).index);
  stream.captured.nodes = {handle_of(node)};
  return node;
}

void follow_captured(const StreamPtr& stream, const CapturePoint& point) {
  Capture& capture = *point.capture;
  require(!capture.has_ended, "the event was last recorded in a capture that has ended");
  require_valid(capture);
  if (stream->is_legacy) invalidate(capture, cudaErrorStreamCaptureImplicit, "the legacy stream cannot be captured");
  CapturePoint& own = stream->captured;
  if (!own.capture) {
    own.capture = point.capture;
    capture.streams.push_back(stream);
  } else if (own.capture != point.capture) {
    own.capture->is_invalid = true;
    invalidate(capture, cudaErrorStreamCaptureMerge, "the event belongs to another capture");
  }
  for (cudaGraphNode_t node : point.nodes) {
    if (std::count(own.nodes.begin(), own.nodes.end(), node) == 0) own.nodes.push_back(node);
  }
}

void abandon_capture_begun_on(Stream& stream) {
  const auto capture = stream.captured.capture;
  if (capture && capture->streams.front().get() == &stream) end_capture(capture, false);
}

void invalidate(Capture& capture, cudaError_t code, const char* reason) {
  capture.is_invalid = true;
  refuse(code, reason);
}

void require_valid(const Capture& capture) {
  require(!capture.is_invalid, "an earlier call invalidated the capture", cudaErrorStreamCaptureInvalidated);
}

void forbid_if_capturing(const Stream& stream) {
  if (!stream.captured.capture) return;
  invalidate(*stream.captured.capture, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
}

void forbid_while_device_captures(int device) {
  const auto uses_device = [&](const Capture& capture) {
    return std::any_of(capture.streams.begin(), capture.streams.end(),
                       [&](const StreamPtr& stream) { return stream->device == device; });
  };
  forbid_during(uses_device, cudaErrorStreamCaptureUnsupported, "a stream of the device is capturing");
}

void forbid_legacy_stream_during_capture(int device) {
  forbid_during([&](const Capture& capture) { return blocks_legacy_stream(capture, device); },
                cudaErrorStreamCaptureImplicit, "the legacy stream was used while a blocking stream is capturing");
}

void forbid_if_capture_is_strict() {
  const cudaStreamCaptureMode own_mode = calling_thread().capture_mode;
  if (own_mode == cudaStreamCaptureModeRelaxed) return;
  const auto is_strict = [&](const Capture& capture) {
    if (capture.thread == calling_thread_serial()) return capture.mode != cudaStreamCaptureModeRelaxed;
    return own_mode == cudaStreamCaptureModeGlobal && capture.mode == cudaStreamCaptureModeGlobal;
  };
  forbid_during(is_strict, cudaErrorStreamCaptureUnsupported,
                "a capture is open and this thread's mode is not relaxed");
}

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call([&] {
    static uint64_t captures = 0;
    require_mode(mode);
    const StreamPtr origin = find_stream(stream);
    require(!origin->is_legacy, "the legacy stream cannot be captured", cudaErrorStreamCaptureUnsupported);
    require(!origin->captured.capture, "the stream is capturing already", cudaErrorIllegalState);
    const auto capture = std::make_shared<Capture>();
    capture->id = ++captures;
    capture->mode = mode;
    capture->thread = calling_thread_serial();
    capture->streams = {origin};
    capture->graph = std::make_shared<Graph>();
    Graphs::add(capture->graph);
    origin->captured.capture = capture;
    open_captures().push_back(capture);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return call([&] {
    if (pGraph) *pGraph = nullptr;
    const StreamPtr origin = find_stream(stream);
    const auto capture = origin->captured.capture;
    require(capture != nullptr, "the stream is not capturing", cudaErrorIllegalState);
    if (capture->streams.front() != origin) {
      invalidate(*capture, cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
    }
    const bool thread_may_end =
        capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == calling_thread_serial();
    const bool joined = is_joined(*capture);
    cudaGraph_t graph = graph_handle(*capture);
    end_capture(capture, pGraph != nullptr && thread_may_end && joined && !capture->is_invalid);
    require(thread_may_end, "the capture began on another thread", cudaErrorStreamCaptureWrongThread);
    require_valid(*capture);
    require(joined, "a forked stream has work that the first does not wait for", cudaErrorStreamCaptureUnjoined);
    if (pGraph) *pGraph = graph;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return inquiry([&] {
    require_mode(non_null(mode));
    std::swap(*mode, calling_thread().capture_mode);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return call([&] { non_null(pCaptureStatus) = status_of(*find_stream(stream)); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* id_out, cudaGraph_t* graph_out,
                                     const cudaGraphNode_t** dependencies_out,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** edgeData_out,
#endif
                                     size_t* numDependencies_out) {
  return call([&] {
    const StreamPtr found = find_stream(stream);
    non_null(captureStatus_out) = status_of(*found);
    if (*captureStatus_out != cudaStreamCaptureStatusActive) return;
    const CapturePoint& point = found->captured;
    if (id_out) *id_out = point.capture->id;
    if (graph_out) *graph_out = graph_handle(*point.capture);
    if (dependencies_out) *dependencies_out = point.nodes.data();
    if (numDependencies_out) *numDependencies_out = point.nodes.size();
#if CUDART_VERSION >= 13000
    thread_local std::vector<cudaGraphEdgeData> plain_edges;
    plain_edges.resize(point.nodes.size());
    if (edgeData_out) *edgeData_out = plain_edges.data();
#endif
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
