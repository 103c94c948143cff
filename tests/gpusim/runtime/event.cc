#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/stream.h"

namespace gpusim::runtime {
namespace {

using Events = Handles<cudaEvent_t, Event>;

// The task behind an event, for the host to look at. Null if the event was never recorded.
TaskPtr observed(const Event& event) {
  if (const auto& capture = event.captured.capture) {
    require(!capture->has_ended, "the event was last recorded in a capture that has ended");
    invalidate(*capture, cudaErrorCapturedEvent, "the event was recorded in a capture");
  }
  return event.recorded;
}

TaskPtr awaited_by(cudaEvent_t event) {
  TaskPtr task = observed(*Events::find(event));
  forbid_if_capture_is_strict();
  return task;
}

void add_event_node(Stream& stream, const std::shared_ptr<Event>& event, Node::Role role) {
  require(stream.captured.capture != nullptr, "the external flag needs a capturing stream", cudaErrorIllegalState);
  Node& node = add_captured_node(stream);
  node.work.device = stream.device;
  node.role = role;
  node.event = event;
}

}  // namespace

void destroy_events_of(int device) {
  counters().live_events -=
      std::erase_if(Events::all(), [&](const auto& entry) { return entry.second->device == device; });
}

extern "C" {

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&] {
    cudaEvent_t& handle = non_null(event);
    require((flags & cudaEventInterprocess) == 0, "events do not cross processes here", cudaErrorNotSupported);
    require((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming)) == 0, "unknown flags");
    const auto created = std::make_shared<Event>();
    created->device = calling_thread().device;
    created->flags = flags;
    handle = Events::add(created);
    ++counters().events_created;
    ++counters().live_events;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&] {
    Events::find(event);
    Events::all().erase(event);
    --counters().live_events;
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return call([&] {
    require((flags & ~cudaEventRecordExternal) == 0, "unknown flags");
    const auto found = Events::find(event);
    const StreamPtr on = find_stream(stream);
    require(found->device == on->device, "the event is of another device than the stream",
            cudaErrorInvalidResourceHandle);
    if (flags == cudaEventRecordExternal) return add_event_node(*on, found, Node::kRecordsEvent);
    if (on->captured.capture) {
      require_valid(*on->captured.capture);
    } else {
      found->recorded = submit(*on, {});
    }
    found->captured = on->captured;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return call([&] {
    require((flags & ~cudaEventWaitExternal) == 0, "unknown flags");
    const auto found = Events::find(event);
    const StreamPtr waiter = find_stream(stream);
    if (flags == cudaEventWaitExternal) return add_event_node(*waiter, found, Node::kWaitsForEvent);
    if (found->captured.capture) return follow_captured(waiter, found->captured);
    if (!found->recorded) return;
    if (const auto& capture = waiter->captured.capture) {
      invalidate(*capture, cudaErrorStreamCaptureIsolation, "the event was recorded outside the capture");
    }
    submit(*waiter, {}, found->recorded);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  bool has_happened = true;
  const cudaError_t status = call([&] { has_happened = all_done({awaited_by(event)}); });
  return has_happened ? status : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    const TaskPtr task = awaited_by(event);
    ++counters().synchronizations;
    wait_for({task});
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  bool have_happened = true;
  const cudaError_t status = call([&] {
    float& elapsed = non_null(ms);
    const auto first = Events::find(start);
    const auto second = Events::find(end);
    const TaskPtr from = observed(*first);
    const TaskPtr to = observed(*second);
    require(
        from && to && first->device == second->device && ((first->flags | second->flags) & cudaEventDisableTiming) == 0,
        "both events must be recorded, with timing, on one device", cudaErrorInvalidResourceHandle);
    have_happened = all_done({from, to});
    if (have_happened) elapsed = std::chrono::duration<float, std::milli>(to->done_at - from->done_at).count();
  });
  return have_happened ? status : cudaErrorNotReady;
}

}  // extern "C"
}  // namespace gpusim::runtime
