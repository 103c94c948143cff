#include "bench/buffer.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/descriptor.h"
#include "failure.h"
#include "units.h"

namespace sennit::command {
namespace {

size_t machine_available_bytes() {
  std::ifstream meminfo("/proc/meminfo");
  size_t kibibytes = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> kibibytes) return kibibytes << 10;
  }
  return SIZE_MAX;
}

// The tightest limit of this process's control group and those above it, in either version of the hierarchy.
size_t control_group_limit_bytes() {
  size_t least = SIZE_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    std::string group = line.substr(line.find(":/") + 1) + '/';
    for (size_t slash = 0; (slash = group.rfind('/')) != std::string::npos;) {
      group.resize(slash);
      std::ifstream file(unified ? fmt::format("/sys/fs/cgroup{}/memory.max", group)
                                 : fmt::format("/sys/fs/cgroup/memory{}/memory.limit_in_bytes", group));
      if (size_t limit = 0; file >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

}  // namespace

void Buffer::require_room(size_t bytes, size_t buffers) {
  const size_t available = std::min(machine_available_bytes(), control_group_limit_bytes());
  if (bytes <= available / buffers) return;
  throw usage_error("the ranks need {} buffers of {}, but only {} of memory is available. Lower --maxbytes.", buffers,
                    format_bytes(bytes), format_bytes(available));
}

Buffer::Buffer(const Member& owner, size_t bytes, bool for_window)
    : owner_(owner), bytes_(std::max(bytes, page_size())), shareable_(for_window && !owner.gpu) {
  if (owner.gpu) {
    on_gpu_ = owner.gpu->allocate(bytes_);
    if (!on_gpu_) {
      throw usage_error("cannot allocate a buffer of {} on GPU {}: out of memory. Lower --maxbytes.",
                        format_bytes(bytes_), owner.gpu->device());
    }
  }
  void* memory = nullptr;
  if (shareable_ ? sennit_mem_alloc(&memory, bytes_) != SENNIT_SUCCESS : posix_memalign(&memory, page_size(), bytes_)) {
    throw usage_error("cannot allocate a buffer of {}: {} Lower --maxbytes.", format_bytes(bytes_),
                      shareable_ ? sennit_last_error() : "out of memory.");
  }
  data_ = static_cast<std::byte*>(memory);
  std::memset(data_, 0, bytes_);  // takes the page faults before anything is timed
}

Buffer::~Buffer() {
  if (window_) sennit_window_deregister(owner_.comm, window_);
  if (shareable_) {
    sennit_mem_free(data_);
  } else {
    std::free(data_);
  }
}

void Buffer::write(size_t offset, std::span<const std::byte> bytes) {
  std::memcpy(data_ + offset, bytes.data(), bytes.size());
}

void Buffer::upload(size_t offset, size_t bytes) {
  if (on_gpu_ && bytes > 0) owner_.gpu->copy(address(offset), data_ + offset, bytes);
}

void Buffer::download(size_t offset, size_t bytes) {
  if (on_gpu_ && bytes > 0) owner_.gpu->copy(data_ + offset, address(offset), bytes);
}

}  // namespace sennit::command
