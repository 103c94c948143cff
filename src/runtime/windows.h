// A rank's registered windows.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "protocol/binding.h"

struct sennit_window_s {
  const std::byte* start = nullptr;
  size_t bytes = 0;
  uint64_t shift = 0;  // these two as Buffer::window_shift
  uint64_t gpu_row = 0;
  bool pinned = false;
  std::atomic<bool> live{false};
};

namespace sennit {

class Communicator;
namespace net {
class Network;
}

class Windows {
 public:
  // `network` may be null.
  explicit Windows(net::Network* network) : network_(network) {}

  // Local: checks the range and keeps it from being freed. Only while no call is being issued.
  sennit_window add(const std::byte* start, size_t bytes);
  // Any thread, any time.
  void remove(sennit_window window);
  void clear();

  // These take no lock: entries are only ever added or reused by the issuing thread.
  void locate(Buffer& buffer) const { buffer.window_shift = find(buffer, &sennit_window_s::shift); }
  void locate_on_gpu(Buffer& buffer) const { buffer.window_shift = find(buffer, &sennit_window_s::gpu_row); }
  bool has_gpu_row(uint64_t row) const;

 private:
  uint64_t find(const Buffer& buffer, uint64_t sennit_window_s::*field) const {
    for (const sennit_window_s& window : windows_) {
      const size_t offset = reinterpret_cast<uintptr_t>(buffer.base) - reinterpret_cast<uintptr_t>(window.start);
      if (offset <= window.bytes && buffer.total_bytes <= window.bytes - offset &&
          window.live.load(std::memory_order_relaxed)) {
        return window.*field;
      }
    }
    return 0;
  }

  void retire(sennit_window_s& window) const;

  net::Network* network_;
  std::mutex mutex_;
  std::list<sennit_window_s> windows_;
};

// Collective: adds the window, and maps every peer's. It succeeds or fails on all ranks alike.
sennit_window register_window(Communicator& comm, const std::byte* start, size_t bytes);

}  // namespace sennit
