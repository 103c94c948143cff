#include "runtime/cuda/gpu_windows.h"

#include <algorithm>

#include "base/log.h"
#include "runtime/cuda/attach.h"
#include "runtime/cuda/outcome.h"
#include "runtime/cuda/roster.h"
#include "runtime/diagnosis.h"

namespace sennit::gpu {
namespace {

// Deregistering is local, so this is the first that a rank hears of it.
void drop_deregistered(Attachment& attachment, std::span<const WindowAnnouncement> announcements) {
  {
    const auto no_sweeps = hold_off_sweeps();
    auto& windows = attachment.peer_windows;
    for (auto window = windows.begin(); window != windows.end();) {
      const auto [peer, row] = window->first;
      if (announcements[peer].live_rows[row]) {
        ++window;
      } else {
        attachment.dropped_windows.push_back(std::move(window->second));
        window = windows.erase(window);
      }
    }
  }
  sweep();
}

uint64_t shift_of(Attachment& attachment, int owner, const WindowAnnouncement& theirs) {
  const PathKind path = attachment.paths->kind(owner);
  if (theirs.row < 0 || path >= PathKind::kHost) return WindowRow::kUnmapped;
  if (path != PathKind::kIpc) return 0;
  const Attempt<void*> opened = driver().open(theirs.handle);
  if (opened.refusal != nullptr) {
    log(LogLevel::kInfo, "rank {} cannot map a window of rank {}: {}. Falling back to staged copies.", attachment.rank,
        owner, opened.refusal);
    return WindowRow::kUnmapped;
  }
  attachment.peer_windows[{owner, theirs.row}].reset(opened.value);
  return reinterpret_cast<uint64_t>(opened.value) - theirs.allocation;
}

}  // namespace

WindowAnnouncement announce_window(Communicator& comm, const sennit_window_s& window) {
  WindowAnnouncement mine;
  const int device = window.bytes != 0 && !window.pinned ? device_holding(window.start) : -1;
  if (device >= 0) attach(comm, device);
  const Attachment* attachment = comm.attachment();
  if (attachment == nullptr) return mine;
  finish_kernels(comm);  // they may be using a row or a mapping that is about to go
  mine.has_gpu = true;
  for (int row = 0; row < kMostWindows; ++row) {
    mine.live_rows[row] = comm.windows.has_gpu_row(reinterpret_cast<uint64_t>(attachment->window_row(row)));
  }
  if (device < 0) return mine;

  const OnDevice on_device(device);
  const PointerInfo info = driver().describe(window.start);
  const Attempt<IpcHandle> shared = driver().share(info.base);
  const bool is_one_allocation = reinterpret_cast<uint64_t>(window.start) + window.bytes <= info.base + info.bytes;
  const char* refusal = mine.live_rows.all()        ? "the communicator has too many windows"
                        : shared.refusal != nullptr ? shared.refusal
                        : !is_one_allocation        ? "it is not within one allocation"
                                                    : nullptr;
  if (refusal != nullptr) {
    log(LogLevel::kInfo, "rank {} cannot share a window: {}. Falling back to staged copies.", comm.rank, refusal);
    return mine;
  }
  for (mine.row = 0; mine.live_rows[mine.row];) ++mine.row;
  mine.allocation = info.base;
  mine.handle = shared.value;
  return mine;
}

void map_windows(Communicator& comm, std::span<const WindowAnnouncement> announcements, sennit_window_s& window,
                 const AllGather& all_gather) {
  const WindowAnnouncement& mine = announcements[comm.rank];
  Attachment* attachment = mine.has_gpu ? comm.attachment() : nullptr;
  if (attachment != nullptr) drop_deregistered(*attachment, announcements);
  if (std::none_of(announcements.begin(), announcements.end(), [](auto& theirs) { return theirs.row >= 0; })) return;

  WindowRow found;  // by owner
  std::fill(std::begin(found.shift), std::end(found.shift), WindowRow::kUnmapped);
  if (attachment != nullptr) {
    Wait need{comm, {.purpose = Purpose::kRegister}, comm.board.own().latest_call, {}};
    for (int peer = 0; peer < comm.size; ++peer) need.awaited[peer] = announcements[peer].has_gpu;
    connect({&need, 1});
    const OnDevice on_device(attachment->device);
    for (int owner = 0; owner < comm.size; ++owner) {
      if (need.awaited[owner]) found.shift[owner] = shift_of(*attachment, owner, announcements[owner]);
    }
  }
  const std::vector<WindowRow> all_found = exchange(found, comm.size, all_gather);
  if (mine.row < 0) return;

  WindowRow row{};
  for (int peer = 0; peer < comm.size; ++peer) row.shift[peer] = all_found[peer].shift[comm.rank];
  const OnDevice on_device(attachment->device);
  attachment->copy(attachment->window_row(mine.row), &row, sizeof row);
  window.gpu_row = reinterpret_cast<uint64_t>(attachment->window_row(mine.row));
}

}  // namespace sennit::gpu
