#include "transport/net/proxy.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "base/wait.h"

namespace sennit::net {
namespace {

// A kernel cannot wake a thread, and a graph's replay does not pass through the library.
constexpr double kSecondsAwake = 1e-3, kLongestRest = 1e-3;

gpu::Mailbox& mailbox_in(const Proxy::Region& region, uint32_t channel) {
  return reinterpret_cast<gpu::Mailbox*>(region.mailboxes)[channel];
}

std::byte* slots_of(const Proxy::Region& region) { return static_cast<std::byte*>(region.slots.start); }

}  // namespace

Proxy::Proxy(const gpu::Layout& layout, const std::atomic<uint32_t>& failure, std::function<void()> on_start,
             std::function<void(const std::string&)> on_failure)
    : layout_(layout), failure_(failure) {
  thread_ = start_thread("sennit-proxy", [this, start = std::move(on_start), report = std::move(on_failure)] {
    try {
      start();
      run();
    } catch (const std::exception& error) {
      report(error.what());
    }
  });
}

std::unique_lock<std::mutex> Proxy::lock_ahead_of_thread() {
  ++callers_;
  std::unique_lock lock(mutex_);
  --callers_;
  return lock;
}

void Proxy::stop() {
  if (!thread_.joinable()) return;
  {
    const auto lock = lock_ahead_of_thread();
    is_closing_ = true;
  }
  woken_.notify_one();
  thread_.join();
}

void Proxy::add(Way way) {
  const auto lock = lock_ahead_of_thread();
  const Way& added = ways_.emplace_back(std::move(way));
  for (uint32_t number = 0; number < added.wires.size(); ++number) {
    channels_.push_back({&added, number, added.wires[number]});
  }
}

void Proxy::wake() {
  if (!is_wanted_.exchange(true)) woken_.notify_one();
}

bool Proxy::is_flushed(const std::function<bool(const Wire&)>& is_hopeless) {
  const auto lock = lock_ahead_of_thread();
  return std::ranges::all_of(channels_, [&](const Channel& channel) {
    return (channel.sent == channel.taken && !has_message(channel)) || is_hopeless(*channel.wire);
  });
}

void Proxy::run() {
  std::unique_lock lock(mutex_);
  for (double busy_at = now_seconds(); !is_closing_ && failure_ == 0;) {
    bool has_moved = is_wanted_.load(std::memory_order_relaxed) && is_wanted_.exchange(false);
    for (Channel& channel : channels_) has_moved |= pump(channel);
    const double now = now_seconds();
    if (has_moved) busy_at = now;
    if (!has_moved || callers_ != 0) rest(lock, now - busy_at);
  }
}

void Proxy::rest(std::unique_lock<std::mutex>& lock, double idle_seconds) {
  if (idle_seconds >= kSecondsAwake) {
    woken_.wait_for(lock, std::chrono::duration<double>(std::min(idle_seconds / 16, kLongestRest)));
    return;
  }
  lock.unlock();
  do {
    std::this_thread::yield();
  } while (callers_ != 0);
  lock.lock();
}

bool Proxy::has_message(const Channel& channel) const {
  gpu::Cell& cell = mailbox_in(channel.way->outbox, channel.number).cells[channel.taken % kLinkDepth];
  return (std::atomic_ref(cell.header).load(std::memory_order_acquire) & 1) == gpu::lap_of(channel.taken);
}

// Only the channel's own slots, since each registration counts against the limit on locked memory.
void Proxy::enrol(Channel& channel) const {
  const Wire &own = *channel.wire, &tested = *channel.way->wires[0];
  if (channel.way->inbox.slots.kind == SENNIT_TRANSPORT_CUDA_MEMORY &&
      (&own.transport() != &tested.transport() || !std::ranges::includes(tested.devices(), own.devices()))) {
    fail(SENNIT_ERROR_SYSTEM,
         "took a route by {} on which GPUDirect RDMA was not tested. See the log for why, or set SENNIT_GPU_DIRECT=0.",
         own.transport().name);
  }
  const size_t offset = layout_.slot(channel.number, 0), bytes = size_t{kLinkDepth} * layout_.slot_stride();
  channel.inbox = channel.wire->enrol(part_of(channel.way->inbox.slots, offset, bytes));
  channel.outbox = channel.wire->enrol(part_of(channel.way->outbox.slots, offset, bytes));
  channel.is_enrolled = true;
}

bool Proxy::pump(Channel& channel) {
  Wire& wire = *channel.wire;
  const Way& way = *channel.way;
  if (!wire.is_open()) {
    if (has_message(channel) && !std::exchange(channel.is_dialled, true)) way.dial(channel.number);
    return false;
  }
  if (!channel.is_enrolled) enrol(channel);
  gpu::Mailbox &inbox = mailbox_in(way.inbox, channel.number), &outbox = mailbox_in(way.outbox, channel.number);
  const auto sum = [&] { return channel.taken + channel.sent + channel.posted + channel.delivered; };
  const uint64_t before = sum();

  for (; channel.taken < channel.sent + kLinkDepth && has_message(channel); ++channel.taken) {
    const gpu::Cell& cell = outbox.cells[channel.taken % kLinkDepth];
    wire.send(cell.header, slots_of(way.outbox) + layout_.slot(channel.number, channel.taken % kLinkDepth),
              std::min<uint64_t>(cell.data, layout_.slot_stride()), channel.outbox);
  }
  channel.consumed +=
      (std::atomic_ref(outbox.receipt).load(std::memory_order_acquire) - channel.consumed) % gpu::kSteps;
  for (; channel.posted < channel.consumed + kLinkDepth; ++channel.posted) {
    wire.receive(slots_of(way.inbox) + layout_.slot(channel.number, channel.posted % kLinkDepth), layout_.slot_stride(),
                 channel.inbox);
  }

  const Wire::Counts finished = wire.poll();
  if (std::exchange(channel.sent, finished.sent) != finished.sent) {
    std::atomic_ref(inbox.receipt).store(finished.sent % gpu::kSteps, std::memory_order_release);
  }
  for (; channel.delivered < finished.received; ++channel.delivered) {
    std::atomic_ref(inbox.cells[channel.delivered % kLinkDepth].header)
        .store(wire.arrival(channel.delivered).tag, std::memory_order_release);
  }
  return sum() != before;
}

}  // namespace sennit::net
