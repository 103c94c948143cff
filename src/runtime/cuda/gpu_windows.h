// The part of registering a window that is about GPU memory: peers map it, and tell its owner where.
#pragma once

#include <bitset>

#include "runtime/agreement.h"
#include "runtime/cuda/attachment.h"
#include "runtime/windows.h"

namespace sennit::gpu {

// Plain bytes.
struct WindowAnnouncement {
  bool has_gpu = false;
  int32_t row = -1;  // none: peers have nothing to map
  uint64_t allocation = 0;
  IpcHandle handle{};
  std::bitset<kMostWindows> live_rows;  // before this one
};

// Local. If the window is GPU memory, attaches the communicator to its device.
WindowAnnouncement announce_window(Communicator& comm, const sennit_window_s& window);
// Collective, once all ranks have each other's announcements.
void map_windows(Communicator& comm, std::span<const WindowAnnouncement> announcements, sennit_window_s& window,
                 const AllGather& all_gather);

}  // namespace sennit::gpu
