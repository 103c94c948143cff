#include "runtime/windows.h"

#include <algorithm>
#include <optional>

#include "base/wait.h"
#include "control/offer.h"
#include "runtime/agreement.h"
#include "runtime/communicator.h"
#include "runtime/cuda/gpu_windows.h"
#include "runtime/net/network.h"
#include "transport/shm/arena.h"

namespace sennit {
namespace {

struct Announcement {
  Outcome outcome;
  Ticket ticket;
  uint64_t offset = 0;
  uint64_t bytes = 0;  // 0 if there is nothing to map
  gpu::WindowAnnouncement on_gpu;
};

void map_all(Communicator& comm, const std::vector<Announcement>& announcements) {
  const double deadline = now_seconds() + comm.options.timeout_seconds;
  for (int step = 1; step < comm.size; ++step) {
    const int rank = (comm.rank + step) % comm.size;
    const Announcement& theirs = announcements[rank];
    if (comm.board.is_remote(rank)) continue;
    shm::Neighbour& neighbour = comm.planner.neighbour(rank);
    if (theirs.bytes == 0 || neighbour.shares_process) continue;
    neighbour.map_window(redeem(theirs.ticket, rank, deadline, &comm.board), theirs.offset, theirs.bytes,
                         comm.slot_bytes());
  }
}

}  // namespace

void Windows::retire(sennit_window_s& window) const {
  if (!window.live.exchange(false)) return;
  if (network_ != nullptr) network_->remove_window(window.start, window.bytes);
  if (window.pinned) shm::Arena::of_this_process().unpin(window.start);
}

sennit_window Windows::add(const std::byte* start, size_t bytes) {
  const std::lock_guard lock(mutex_);
  auto window = std::find_if(windows_.begin(), windows_.end(), [](const auto& entry) { return !entry.live; });
  if (window == windows_.end()) window = windows_.emplace(windows_.end());
  const std::optional<uint64_t> shift = shm::Arena::of_this_process().pin(start, bytes);
  window->start = start;
  window->bytes = bytes;
  window->shift = shift.value_or(0);
  window->gpu_row = 0;
  window->pinned = shift.has_value();
  window->live = true;
  if (network_ != nullptr) network_->add_window(start, bytes);
  return &*window;
}

void Windows::remove(sennit_window window) {
  const std::lock_guard lock(mutex_);
  if (std::none_of(windows_.begin(), windows_.end(), [&](auto& entry) { return &entry == window && entry.live; })) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the window is not registered with this communicator, or no longer.");
  }
  retire(*window);
}

bool Windows::has_gpu_row(uint64_t row) const {
  return std::any_of(windows_.begin(), windows_.end(), [&](auto& entry) { return entry.live && entry.gpu_row == row; });
}

void Windows::clear() {
  const std::lock_guard lock(mutex_);
  for (sennit_window_s& window : windows_) retire(window);
}

sennit_window register_window(Communicator& comm, const std::byte* start, size_t bytes) {
  comm.drain();
  sennit_window window = comm.windows.add(start, bytes);
  try {
    std::optional<Offer> offer;
    Announcement mine;
    mine.outcome = Outcome::of([&] {
      if (comm.size == 1) return;
      mine.on_gpu = gpu::announce_window(comm, *window);
      if (!window->pinned) return;
      mine.ticket = offer.emplace(shm::Arena::of_this_process().file()).ticket();
      mine.offset = reinterpret_cast<uint64_t>(start) + window->shift;
      mine.bytes = bytes;
    });
    const AllGather all_gather = all_gather_over(comm, Purpose::kRegister);
    const auto announcements = exchange(mine, comm.size, all_gather);
    const Done mapped{Outcome::of([&] { map_all(comm, announcements); })};
    const auto results = exchange(mapped, comm.size, all_gather);
    require_success(announcements, comm.rank);
    require_success(results, comm.rank);
    std::vector<gpu::WindowAnnouncement> on_gpus;
    on_gpus.reserve(comm.size);
    for (const Announcement& announcement : announcements) on_gpus.push_back(announcement.on_gpu);
    gpu::map_windows(comm, on_gpus, *window, all_gather);
  } catch (...) {
    comm.windows.remove(window);
    throw;
  }
  return window;
}

}  // namespace sennit
