#include "transport/shm/arena.h"

#include <fcntl.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "base/process.h"

namespace sennit::shm {
namespace {

// The kernel would start on any size, and end in the out-of-memory killer.
void require_plausible(size_t bytes) {
  struct sysinfo machine {};
  sysinfo(&machine);
  const uint64_t installed = (static_cast<uint64_t>(machine.totalram) + machine.totalswap) * machine.mem_unit;
  if (bytes > installed) {
    fail(SENNIT_ERROR_SYSTEM, "{} bytes is more memory than this machine has ({} bytes). Ask for less.", bytes,
         installed);
  }
}

}  // namespace

Arena& Arena::of_this_process() { return per_process<Arena>(); }

std::byte* Arena::allocate(size_t bytes) {
  require_plausible(bytes);
  bytes = round_up(bytes, page_size());
  const std::lock_guard lock(mutex_);
  if (!file_) file_ = create_shared_memory("sennit-windows", 0);
  const uint64_t offset = find_gap(bytes);
  if (offset + bytes > file_bytes_) {
    resize_shared_memory(file_, offset + bytes);
    file_bytes_ = offset + bytes;
  }
  Mapping mapping(file_, offset, bytes);
  std::byte* start = mapping.data();
  if (const int error = reserve_pages(start, bytes)) {
    release_pages(offset, bytes);
    throw Error(SENNIT_ERROR_SYSTEM, describe_system_error(fmt::format("allocate {} bytes", bytes), error));
  }
  taken_.emplace(offset, bytes);
  allocations_.emplace(start, Allocation{std::move(mapping), offset});
  return start;
}

void Arena::free(std::byte* start) {
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(start);
  if (found == allocations_.end()) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the pointer {} is not one that sennit_mem_alloc gave this process, or is already freed.",
         static_cast<void*>(start));
  }
  const Allocation& allocation = found->second;
  if (allocation.pins != 0) {
    fail(SENNIT_ERROR_INVALID_USAGE, "a window still covers this memory. Call sennit_window_deregister first.");
  }
  release_pages(allocation.offset, allocation.mapping.size());
  taken_.erase(allocation.offset);
  allocations_.erase(found);
}

std::optional<uint64_t> Arena::pin(const std::byte* start, size_t bytes) {
  const std::lock_guard lock(mutex_);
  Allocation* allocation = find(start);
  if (allocation == nullptr || bytes == 0) return std::nullopt;
  const std::byte* first = allocation->mapping.data();
  if (bytes > allocation->mapping.size() - (start - first)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the window of {} bytes runs past the end of its allocation. Make it smaller.",
         bytes);
  }
  ++allocation->pins;
  return allocation->offset - reinterpret_cast<uint64_t>(first);
}

void Arena::unpin(const std::byte* start) {
  const std::lock_guard lock(mutex_);
  --find(start)->pins;
}

Arena::Allocation* Arena::find(const std::byte* address) {
  auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = (--after)->second;
  return address < allocation.mapping.data() + allocation.mapping.size() ? &allocation : nullptr;
}

uint64_t Arena::find_gap(size_t bytes) const {
  uint64_t start = 0;
  for (const auto& [offset, length] : taken_) {
    if (offset - start >= bytes) break;
    start = offset + length;
  }
  return start;
}

// Frees the memory even while peers map it, and makes it read as zeros.
void Arena::release_pages(uint64_t offset, size_t bytes) const {
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

}  // namespace sennit::shm
