// The GPUs as this process sees them. A "device" is an ordinal of this process; a "GPU" is physical.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <set>

namespace gpusim::runtime {

constexpr int kMostThreadsInBlock = 1024;
constexpr int kMostBlockDepth = 64;
constexpr int kMostGridHeight = 65535;  // and depth
constexpr size_t kDefaultSharedBytes = 48 << 10;
size_t most_shared_bytes();

struct Device {
  int ordinal = 0;
  int gpu = 0;
  unsigned flags = 0;
  size_t used_bytes = 0;
  uint64_t launches = 0;
  std::set<int> enabled_peers;  // devices whose memory this one may touch

  // These two are used without the runtime's lock.
  std::atomic<int> free_places = 0;  // one for each multiprocessor
  std::mutex host_function_turn;
};

void create_devices();
std::deque<Device>& devices();
// Refuses an ordinal that is out of range.
Device& device_at(int ordinal);
Device& current_device();

// Whether peer access is advertised, between different GPUs.
bool gpu_reaches(int from_gpu, int to_gpu);

// What calls such as cudaFree do first. `device` may be kNoDevice, for all.
void drain(int device);

}  // namespace gpusim::runtime
