#include "runtime/cuda/order.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/process.h"

namespace sennit::gpu {
namespace {

// More than a program has open at once.
constexpr size_t kRememberedCaptures = 8;

std::shared_ptr<EventHandle> event_shared_by(const void* communicator, int device) {
  struct SharedEvents {
    std::mutex mutex;
    std::map<std::pair<const void*, int>, std::weak_ptr<EventHandle>> events;
  };
  SharedEvents& shared = per_process<SharedEvents>();
  const std::lock_guard lock(shared.mutex);
  std::erase_if(shared.events, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<EventHandle>& known = shared.events[{communicator, device}];
  std::shared_ptr<EventHandle> event = known.lock();
  if (event == nullptr) known = event = OwnedEvent(driver().create_event());
  return event;
}

}  // namespace

Order::Order(const void* communicator, int device, bool mixes_graphs)
    : mixes_graphs_(mixes_graphs), all_ended_(event_shared_by(communicator, device)) {}

void Order::before(const Target& target) {
  const auto& [stream, info] = target;
  if (info.graph == nullptr) {
    // Once there is a graph, a replay may have come between any two calls.
    const bool may_follow_replay = mixes_graphs_ && !captures_.empty();
    if (may_follow_replay || (eager_stream_ && eager_stream_ != info.id)) follow_all(stream, false);
  } else if (const Captured* earlier = find(info.id)) {
    if (earlier->stream != stream) driver().wait(stream, earlier->ended.get(), false);
  } else if (mixes_graphs_) {
    follow_all(stream, true);
  }
}

void Order::after(const Target& target, bool is_joint, bool records) {
  const auto& [stream, info] = target;
  const bool in_graph = info.graph != nullptr;
  if (records && (!in_graph || mixes_graphs_))
    driver().record(is_joint ? all_ended_.get() : ended_.get(), stream, in_graph);
  if (!in_graph) {
    eager_stream_ = info.id;
    return;
  }
  Captured* captured = find(info.id);
  if (captured == nullptr) {
    if (captures_.size() == kRememberedCaptures) captures_.pop_front();
    captured = &captures_.emplace_back(Captured{info.id, stream, OwnedEvent(driver().create_event())});
  }
  captured->stream = stream;
  driver().record(captured->ended.get(), stream, false);
}

void Order::chain(Stream leader, Stream waiter) {
  driver().record(chained_.get(), leader, false);
  driver().wait(waiter, chained_.get(), false);
}

void Order::await_idle() const {
  driver().await(ended_.get());
  driver().await(all_ended_.get());
}

Order::Captured* Order::find(uint64_t capture) {
  const auto found =
      std::find_if(captures_.begin(), captures_.end(), [&](auto& one) { return one.capture == capture; });
  return found == captures_.end() ? nullptr : &*found;
}

void Order::follow_all(Stream stream, bool in_graph) {
  driver().wait(stream, ended_.get(), in_graph);
  if (may_be_joint_) driver().wait(stream, all_ended_.get(), in_graph);
}

}  // namespace sennit::gpu
