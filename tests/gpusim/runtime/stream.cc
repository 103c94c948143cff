#include "gpusim/runtime/stream.h"

#include <algorithm>
#include <utility>

#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/device.h"

namespace gpusim::runtime {
namespace {

using Streams = Handles<cudaStream_t, Stream>;

constexpr int kGreatestPriority = -5;

// The streams of a device that synchronise implicitly.
struct DefaultStreams {
  StreamPtr legacy;
  std::map<uint64_t, StreamPtr> per_thread;
  std::map<uint64_t, TaskPtr> blocking_work;  // by stream id: its last task, if that is newer than the legacy stream's
};

StreamPtr new_stream(int device, unsigned flags) {
  static uint64_t streams = 0;
  auto stream = std::make_shared<Stream>();
  stream->device = device;
  stream->id = ++streams;
  stream->flags = flags;
  return stream;
}

DefaultStreams& default_streams(int device) {
  static auto& all = *new std::map<int, DefaultStreams>;
  DefaultStreams& streams = all[device];
  if (!streams.legacy) {
    streams.legacy = new_stream(device, cudaStreamDefault);
    streams.legacy->is_legacy = true;
  }
  return streams;
}

TaskPtr append(Stream& stream, Work work, const TaskPtr& also_after, RunOn run_on) {
  Tasks after = predecessors(stream);
  after.push_back(also_after);
  stream.last = schedule(std::move(work), after, run_on);
  auto& blocking_work = default_streams(stream.device).blocking_work;
  if (stream.is_legacy) blocking_work.clear();
  if (stream.synchronizes_with_legacy()) blocking_work[stream.id] = stream.last;
  return stream.last;
}

// What a query or a synchronisation of the stream covers.
Tasks awaited_by(cudaStream_t handle) {
  const StreamPtr stream = find_stream(handle);
  forbid_if_capturing(*stream);
  Tasks tasks = stream->is_legacy ? predecessors(*stream) : Tasks{stream->last};
  forbid_if_capture_is_strict();
  return tasks;
}

// CUDA may run a device's host functions one at a time, so here it always does.
void submit_host_function(Stream& stream, const std::function<void()>& function) {
  std::mutex& turn = device_at(stream.device).host_function_turn;
  const auto body = [&turn, function] {
    const std::lock_guard lock(turn);
    run_host_function(function);
  };
  submit(stream, {.kind = Work::kHostFunction, .body = body});
}

}  // namespace

StreamPtr find_stream(cudaStream_t handle) {
  if (!handle) handle = calling_thread().default_stream_is_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  const int device = calling_thread().device;
  if (handle == cudaStreamLegacy) return default_streams(device).legacy;
  if (handle != cudaStreamPerThread) return Streams::find(handle);
  StreamPtr& stream = default_streams(device).per_thread[calling_thread_serial()];
  if (!stream) stream = new_stream(device, cudaStreamDefault);
  return stream;
}

Tasks predecessors(const Stream& stream) {
  const DefaultStreams& defaults = default_streams(stream.device);
  Tasks tasks = {stream.last};
  if (stream.synchronizes_with_legacy()) tasks.push_back(defaults.legacy->last);
  if (stream.is_legacy) {
    forbid_legacy_stream_during_capture(stream.device);
    for (const auto& [id, task] : defaults.blocking_work) tasks.push_back(task);
  }
  return tasks;
}

TaskPtr submit(Stream& stream, Work work, const TaskPtr& also_after) {
  work.device = stream.device;
  if (!stream.captured.capture) return append(stream, std::move(work), also_after, RunOn::kWorker);
  add_captured_node(stream).work = std::move(work);
  return nullptr;
}

void submit_and_wait(Stream& stream, Work work) {
  forbid_if_capturing(stream);
  work.device = stream.device;
  const TaskPtr task = append(stream, std::move(work), nullptr, RunOn::kWaiter);
  ++counters().synchronizations;
  wait_for({task});
}

void run_host_function(const std::function<void()>& function) {
  if (stopping() && sticky_error() == cudaSuccess) return;  // the process is exiting
  calling_thread().is_in_host_function = true;
  function();
  calling_thread().is_in_host_function = false;
}

void destroy_streams_of(int device) {
  counters().live_streams -=
      std::erase_if(Streams::all(), [&](const auto& entry) { return entry.second->device == device; });
}

extern "C" {

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int priority) {
  return call([&] {
    cudaStream_t& handle = non_null(pStream);
    require((flags & ~cudaStreamNonBlocking) == 0, "unknown flags");
    const StreamPtr stream = new_stream(calling_thread().device, flags);
    stream->priority = std::clamp(priority, kGreatestPriority, 0);
    handle = Streams::add(stream);
    ++counters().streams_created;
    ++counters().live_streams;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return cudaStreamCreateWithPriority(pStream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* pStream) { return cudaStreamCreateWithFlags(pStream, cudaStreamDefault); }

// Its work goes on.
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&] {
    const StreamPtr found = Streams::find(stream);
    abandon_capture_begun_on(*found);
    if (all_done({found->last})) default_streams(found->device).blocking_work.erase(found->id);
    Streams::all().erase(stream);
    --counters().live_streams;
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  return call([&] {
    if (leastPriority) *leastPriority = 0;
    if (greatestPriority) *greatestPriority = kGreatestPriority;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int* priority) {
  return call([&] { non_null(priority) = find_stream(hStream)->priority; });
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return call([&] { non_null(flags) = find_stream(hStream)->flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
  return call([&] { non_null(streamId) = find_stream(hStream)->id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return call([&] { non_null(device) = find_stream(hStream)->device; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] {
    const Tasks tasks = awaited_by(stream);
    ++counters().synchronizations;
    wait_for(tasks);
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  bool is_idle = true;
  const cudaError_t status = call([&] { is_idle = all_done(awaited_by(stream)); });
  return is_idle ? status : cudaErrorNotReady;  // which is no error, so not the last error
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  return call([&] {
    require(fn != nullptr, "the function is null");
    submit_host_function(*find_stream(stream), [=] {
      if (sticky_error() == cudaSuccess) fn(userData);
    });
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* userData, unsigned flags) {
  return call([&] {
    require(callback != nullptr && flags == 0, "the function is null or the flags are not 0");
    const StreamPtr found = find_stream(stream);
    forbid_if_capturing(*found);
    submit_host_function(*found, [=] { callback(stream, sticky_error(), userData); });
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
