// Where the bytes of simulated memory live.
//
// A process keeps all its device memory in one sparse memfd, and never uses an offset twice. Another process opens that
// file through /proc and holds a lock on the range that it maps. The owner gives back the pages of a freed range only
// once it can take that lock, and the kernel drops the lock with the mapping, also when its holder dies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace gpusim::runtime {

// Names a range to other processes.
struct SharedRange {
  uint64_t token;  // random; stored beside the range for as long as it may be opened
  uint64_t offset;
  uint64_t size;
  int32_t process;
  int32_t descriptor;
};

// Each function refuses the call if it fails. A Backing may be destroyed without the runtime's lock.
class Backing {
 public:
  static std::unique_ptr<Backing> for_host(size_t size);
  static std::unique_ptr<Backing> for_device(size_t size);
  static std::unique_ptr<Backing> open(const SharedRange& range);
  Backing() = default;
  Backing(const Backing&) = delete;
  ~Backing();

  std::byte* bytes() const { return bytes_; }
  // The same, except under GPUSIM_PEER=lossy, where stores through this view reach nobody else.
  std::byte* bytes_for_peers() const { return lossy_view_ ? lossy_view_ : bytes_; }

  // For those made by for_device.
  SharedRange share();
  void stop_sharing();

 private:
  void map_file(int descriptor);

  std::byte* bytes_ = nullptr;
  std::byte* lossy_view_ = nullptr;
  size_t size_ = 0;
  uint64_t offset_ = 0;
  uint64_t token_ = 0;
  bool owns_range_ = false;
};

// Like memset, but large ranges of device memory become zero by giving back their pages.
void fill_device_bytes(std::byte* bytes, int value, size_t size);

}  // namespace gpusim::runtime
