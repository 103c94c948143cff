#include "runtime/cuda/roster.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/wait.h"

namespace sennit::gpu {
namespace {

struct Roster {
  struct Entry {
    std::unique_ptr<Attachment> attachment;
    bool is_retired = false;
  };

  std::shared_mutex launching;
  std::mutex mutex;
  std::list<Entry> entries;
};

bool is_idle(const Attachment& attachment) {
  const OnDevice on_device(attachment.device);
  return attachment.is_idle();
}

template <class Condition>
void wait_briefly(double seconds, const Condition& condition) {
  const double deadline = now_seconds() + seconds;
  while (!condition() && now_seconds() < deadline) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace

Attachment& enrol(std::unique_ptr<Attachment> attachment) {
  Roster& roster = per_process<Roster>();
  const std::lock_guard lock(roster.mutex);
  return *roster.entries.emplace_back(Roster::Entry{std::move(attachment)}).attachment;
}

void retire(Attachment& attachment) noexcept {
  attachment.stop_kernels();
  attachment.cards[attachment.rank].is_withdrawn = true;
  sweep();
  // Ranks mostly leave together, and then the memory need not wait for a later sweep.
  wait_briefly(0.05, [&] { return !attachment.is_used_by_peers(true); });
  {
    Roster& roster = per_process<Roster>();
    const std::lock_guard lock(roster.mutex);
    for (Roster::Entry& entry : roster.entries) entry.is_retired |= entry.attachment.get() == &attachment;
  }
  sweep();
}

void sweep() noexcept {
  Roster& roster = per_process<Roster>();
  const std::lock_guard lock(roster.mutex);
  const std::unique_lock no_launches(roster.launching, std::try_to_lock);
  const auto is_quiet = [](const Roster::Entry& entry) { return is_idle(*entry.attachment); };
  if (!no_launches || !std::all_of(roster.entries.begin(), roster.entries.end(), is_quiet)) return;
  for (const Roster::Entry& entry : roster.entries) {
    Attachment& attachment = *entry.attachment;
    Card& card = attachment.cards[attachment.rank];
    const OnDevice on_device(attachment.device);
    attachment.dropped_windows.clear();
    if (!card.is_withdrawn) continue;
    attachment.peer_windows.clear();
    attachment.paths->close_peer_memory();
    card.has_let_go = true;
  }
  for (auto entry = roster.entries.begin(); entry != roster.entries.end();) {
    if (!entry->is_retired || entry->attachment->is_used_by_peers(false)) {
      ++entry;
      continue;
    }
    const OnDevice on_device(entry->attachment->device);
    entry = roster.entries.erase(entry);
  }
}

std::shared_lock<std::shared_mutex> hold_off_sweeps() { return std::shared_lock(per_process<Roster>().launching); }

void quiesce(const shm::Segment& communicator) {
  Roster& roster = per_process<Roster>();
  wait_briefly(0.5, [&] {
    const std::lock_guard lock(roster.mutex);
    bool all_idle = true;
    for (const Roster::Entry& entry : roster.entries) {
      if (entry.attachment->segment.get() != &communicator) continue;
      entry.attachment->stop_kernels();
      all_idle &= is_idle(*entry.attachment);
    }
    return all_idle;
  });
}

}  // namespace sennit::gpu
