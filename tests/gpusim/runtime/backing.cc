#include "gpusim/runtime/backing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <string_view>
#include <vector>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

constexpr off_t kFileBytes = off_t{1} << 56;

size_t page_bytes() { return static_cast<size_t>(getpagesize()); }
size_t whole_pages(size_t size) { return (size + page_bytes() - 1) / page_bytes() * page_bytes(); }

// A range's place in the file: its pages, and one more for its token.
struct Extent {
  off_t begin, token, end;
  Extent(uint64_t offset, size_t size)
      : begin(static_cast<off_t>(offset)),
        token(begin + static_cast<off_t>(whole_pages(size))),
        end(token + static_cast<off_t>(page_bytes())) {}
};

bool set_lock(int descriptor, const Extent& extent, short type) {
  struct flock lock = {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = extent.begin;
  lock.l_len = extent.end - extent.begin;
  return fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
}

struct MemoryFile {
  int descriptor = memfd_create("gpusim", MFD_CLOEXEC);
  bool is_usable = descriptor >= 0 && ftruncate(descriptor, kFileBytes) == 0;
  uint64_t next_offset = 0;
  std::mutex mutex;           // for `freed`
  std::vector<Extent> freed;  // but still mapped by another process

  void give_back(const Extent& extent) {
    const std::lock_guard lock(mutex);
    freed.push_back(extent);
    std::erase_if(freed, [&](const Extent& candidate) {
      if (!set_lock(descriptor, candidate, F_WRLCK)) return false;
      fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, candidate.begin,
                candidate.end - candidate.begin);
      set_lock(descriptor, candidate, F_UNLCK);
      return true;
    });
  }
};

MemoryFile& memory_file() {
  static auto& file = *new MemoryFile;
  return file;
}

void write_token(const Extent& extent, uint64_t token) {
  const ssize_t written = pwrite(memory_file().descriptor, &token, sizeof token, extent.token);
  require(written == sizeof token, "the host is out of memory", cudaErrorMemoryAllocation);
}

std::byte* map_pages(size_t size, int flags, int descriptor, uint64_t offset) {
  void* bytes =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, descriptor, static_cast<off_t>(offset));
  require(bytes != MAP_FAILED, "the host cannot map that much", cudaErrorMemoryAllocation);
  return static_cast<std::byte*>(bytes);
}

// Opens nothing but a simulator's memory, whatever now has the process id of a dead owner.
int open_memory_file(const SharedRange& range) {
  char path[64];
  char target[64] = {};
  std::snprintf(path, sizeof path, "/proc/%d/fd/%d", range.process, range.descriptor);
  if (readlink(path, target, sizeof target - 1) < 0 || !std::string_view(target).starts_with("/memfd:gpusim"))
    return -1;
  return ::open(path, O_RDWR | O_CLOEXEC);
}

}  // namespace

std::unique_ptr<Backing> Backing::for_host(size_t size) {
  auto backing = std::make_unique<Backing>();
  backing->size_ = size;
  backing->bytes_ = map_pages(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return backing;
}

std::unique_ptr<Backing> Backing::for_device(size_t size) {
  MemoryFile& file = memory_file();
  require(file.is_usable, "memfd_create or ftruncate failed", cudaErrorOperatingSystem);
  auto backing = std::make_unique<Backing>();
  backing->size_ = size;
  backing->offset_ = file.next_offset;
  backing->map_file(file.descriptor);
  backing->owns_range_ = true;
  file.next_offset = Extent(file.next_offset, size).end;
  return backing;
}

std::unique_ptr<Backing> Backing::open(const SharedRange& range) {
  const struct Opened {
    int descriptor;
    ~Opened() {
      if (descriptor >= 0) close(descriptor);
    }
  } file = {open_memory_file(range)};
  require(file.descriptor >= 0, "the exporting process is gone or out of reach", cudaErrorInvalidResourceHandle);
  const Extent extent(range.offset, range.size);
  uint64_t token = 0;
  require(set_lock(file.descriptor, extent, F_RDLCK) &&
              pread(file.descriptor, &token, sizeof token, extent.token) == sizeof token && token == range.token,
          "the memory has been freed", cudaErrorInvalidResourceHandle);
  auto backing = std::make_unique<Backing>();
  backing->size_ = range.size;
  backing->offset_ = range.offset;
  backing->map_file(file.descriptor);
  return backing;
}

void Backing::map_file(int descriptor) {
  bytes_ = map_pages(size_, MAP_SHARED, descriptor, offset_);
  if (settings().peer_mode == PeerMode::kLossy) lossy_view_ = map_pages(size_, MAP_PRIVATE, descriptor, offset_);
}

Backing::~Backing() {
  if (bytes_) munmap(bytes_, size_);
  if (lossy_view_) munmap(lossy_view_, size_);
  if (owns_range_) memory_file().give_back(Extent(offset_, size_));
}

SharedRange Backing::share() {
  if (token_ == 0) {
    uint64_t token = 0;
    require(getrandom(&token, sizeof token, 0) == sizeof token, "getrandom failed", cudaErrorOperatingSystem);
    write_token(Extent(offset_, size_), token | 1);
    token_ = token | 1;
  }
  return {token_, offset_, size_, getpid(), memory_file().descriptor};
}

void Backing::stop_sharing() {
  if (token_ != 0) write_token(Extent(offset_, size_), 0);
}

void fill_device_bytes(std::byte* bytes, int value, size_t size) {
  constexpr size_t kWorthASystemCall = 128 << 10;
  if (value == 0 && size >= kWorthASystemCall) {
    const size_t head = -reinterpret_cast<uintptr_t>(bytes) % page_bytes();
    const size_t tail = (size - head) % page_bytes();
    if (madvise(bytes + head, size - head - tail, MADV_REMOVE) == 0) {
      std::memset(bytes, 0, head);
      std::memset(bytes + size - tail, 0, tail);
      return;
    }
  }
  std::memset(bytes, value, size);
}

}  // namespace gpusim::runtime
