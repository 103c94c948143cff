#include "runtime/cuda/watchdog.h"

#include <condition_variable>
#include <list>

#include "base/log.h"
#include "base/wait.h"
#include "runtime/cuda/attachment.h"
#include "runtime/diagnosis.h"
#include "topology/detect/placement.h"

namespace sennit::gpu {
namespace {

constexpr std::chrono::milliseconds kBetweenLooks{25};
constexpr double kSecondsInKernelUnit = (1 << 20) * 1e-9;

Wait wait_of(Communicator& comm, Tag tag, int peer) {
  Wait wait{comm, {.collective = static_cast<Collective>(tag % (1 << kTagNumberShift))}, 0, RankSet().set(peer)};
  if (is_point_to_point(wait.shape.collective)) {
    wait.shape.root = peer;
    wait.shape.on_gpu = true;
    return wait;
  }
  const uint64_t latest = comm.board.own().latest_call;
  wait.sequence =
      latest - ((static_cast<Tag>(latest << kTagNumberShift) - (tag & -(1U << kTagNumberShift))) >> kTagNumberShift);
  if (const auto call = comm.board.recorded(comm.rank, wait.sequence)) {
    wait.shape = CallShape::from_kind(call->kind, call->bytes);
  }
  return wait;
}

// Adds what can hold up a kernel whose peer is on the same GPU and in the same process.
std::optional<Error> find_kernel_obstacle(const Attachment& attachment, const Wait& wait, int peer, double seconds) {
  std::optional<Error> obstacle = find_obstacle(wait, seconds);
  const Card &own = attachment.cards[attachment.rank], &theirs = attachment.cards[peer];
  if (!theirs.is_present || !own.is_beside(theirs) || (obstacle && obstacle->status() != SENNIT_ERROR_TIMEOUT))
    return obstacle;
  const uint64_t stream = own.sole_stream;
  if (seconds >= 1 && stream != Card::kManyStreams && stream == theirs.sole_stream) {
    return Error(SENNIT_ERROR_INVALID_USAGE,
                 fmt::format("{}, whose kernel is queued behind it on the same CUDA stream. Issue the calls of ranks "
                             "that share a GPU in one group, or give each a non-blocking stream of its own.",
                             explain_delay(wait).text));
  }
  if (!obstacle) return obstacle;
  return Error(
      SENNIT_ERROR_TIMEOUT,
      fmt::format("{} The two share a GPU: issue their calls in one group, or set CUDA_DEVICE_MAX_CONNECTIONS=32 "
                  "and CUDA_MODULE_LOADING=EAGER, and unset CUDA_LAUNCH_BLOCKING.",
                  obstacle->what()),
      obstacle->culprits());
}

class Watch {
 public:
  Watch(Communicator& comm, Attachment& attachment) : comm_(comm), attachment_(attachment), verdicts_(comm.size) {}

  bool is_of(const Communicator& comm) const { return &comm_ == &comm; }

  void look() {
    if (has_ended_) return;
    collect_fault(comm_, attachment_);
    Stall stall;
    for (int peer = 0; peer < comm_.size && !comm_.board.failed(); ++peer) {
      const std::atomic_ref report(attachment_.monitor().stalls[peer]);
      if (report.load() == 0) continue;
      examine(peer, report.load(), stall);
      report.store(0);
    }
    publish(stall);
    if (!comm_.board.failed()) return;
    attachment_.stop_kernels();
    has_ended_ = true;
    // No call returns this failure, and a program that does not ask would take the outputs for results.
    if (const Error failure = comm_.board.failure(); failure.status() != SENNIT_ERROR_ABORTED) {
      log(LogLevel::kError, "rank {} ends its kernels: {}", comm_.rank, failure.what());
    }
  }

 private:
  // A busy GPU may miss a few reports.
  void publish(const Stall& stall) {
    constexpr int kLooksBeforeClearing = 4;
    if (stall) {
      looks_without_stall_ = 0;
      comm_.board.note_stall(stall);
      comm_.board.note_waiting(std::chrono::duration<double>(kBetweenLooks).count() *
                               (stall.milliseconds >= kBetweenLooks.count() ? 1 : 0.5));
    } else if (looks_without_stall_ < kLooksBeforeClearing && ++looks_without_stall_ == kLooksBeforeClearing) {
      comm_.board.note_stall({});
      warned_after_ = 0;
    }
  }

  // Adds the peer to `stall`.
  void examine(int peer, uint64_t report, Stall& stall) {
    const Wait wait = wait_of(comm_, static_cast<Tag>(report >> 32), peer);
    const double seconds = static_cast<uint32_t>(report) * kSecondsInKernelUnit;
    if (stall) {
      stall.await(peer);
    } else {
      stall = wait.as_stall(seconds);
    }
    const std::optional<Error> obstacle = find_kernel_obstacle(attachment_, wait, peer, seconds);
    // The peer may have sent its last message just before it went. The second report was written after the first
    // verdict, and so the third is of a poll that began after it.
    verdicts_[peer] = obstacle ? verdicts_[peer] + 1 : 0;
    if (verdicts_[peer] == 3) comm_.board.publish_failure(*obstacle);
    if (!obstacle) warn_if_due(wait, seconds, warned_after_);
  }

  Communicator& comm_;
  Attachment& attachment_;
  std::vector<int> verdicts_;  // in a row, for each peer
  double warned_after_ = 0;
  int looks_without_stall_ = INT_MAX;
  bool has_ended_ = false;
};

struct Watchdog {
  void run() {
    std::unique_lock lock(mutex);
    while (!emptied.wait_for(lock, kBetweenLooks, [&] { return watches.empty(); })) {
      for (Watch& watch : watches) {
        try {
          watch.look();
        } catch (const std::bad_alloc&) {  // the next look tries again
        }
      }
    }
  }

  std::mutex thread_mutex;  // taken first
  std::thread thread;
  std::mutex mutex;
  std::condition_variable emptied;
  std::list<Watch> watches;
};

}  // namespace

void watch(Communicator& comm, Attachment& attachment) {
  Watchdog& watchdog = per_process<Watchdog>();
  const std::scoped_lock lock(watchdog.thread_mutex, watchdog.mutex);
  std::list<Watch> added;
  added.emplace_back(comm, attachment);
  if (watchdog.watches.empty()) {
    watchdog.thread = start_thread("sennit-watchdog", [&watchdog, home = attachment.home()] {
      topo::keep_thread_on(home);
      watchdog.run();
    });
  }
  watchdog.watches.splice(watchdog.watches.end(), added);
}

void unwatch(const Communicator& comm) noexcept {
  Watchdog& watchdog = per_process<Watchdog>();
  const std::lock_guard one_at_a_time(watchdog.thread_mutex);
  std::unique_lock lock(watchdog.mutex);
  watchdog.watches.remove_if([&](const Watch& watch) { return watch.is_of(comm); });
  if (!watchdog.watches.empty() || !watchdog.thread.joinable()) return;
  lock.unlock();
  watchdog.emptied.notify_one();
  watchdog.thread.join();
}

void collect_fault(Communicator& comm, const Attachment& attachment) {
  Monitor& monitor = attachment.monitor();
  if (std::atomic_ref(monitor.faulted).load() == 0 || comm.board.failed()) return;
  const auto peer = static_cast<int>(monitor.fault_peer);
  const host::Fault fault{host::Fault::kSignature, peer, static_cast<int64_t>(monitor.fault_excess),
                          monitor.fault_block_bytes};
  comm.board.publish_failure(explain(wait_of(comm, static_cast<Tag>(monitor.fault_tag), peer), fault));
}

}  // namespace sennit::gpu
