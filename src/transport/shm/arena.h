// The memory behind sennit_mem_alloc: one sparse, nameless file a process. A place in it is an offset that means the
// same to every peer, and a peer's mapping of it stays right when allocations come and go.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "base/descriptor.h"

namespace sennit::shm {

// Any thread.
class Arena {
 public:
  static Arena& of_this_process();

  std::byte* allocate(size_t bytes);
  void free(std::byte* start);

  // If the range lies in an allocation, keeps that from being freed and returns what to add to an address in it to get
  // its offset.
  std::optional<uint64_t> pin(const std::byte* start, size_t bytes);
  // Throws as pin() would.
  void check_range(const std::byte* start, size_t bytes) {
    if (pin(start, bytes)) unpin(start);
  }
  void unpin(const std::byte* start);
  // Requires a pinned range.
  const Descriptor& file() const { return file_; }

 private:
  struct Allocation {
    Mapping mapping;
    uint64_t offset;
    int pins = 0;
  };

  Allocation* find(const std::byte* address);
  uint64_t find_gap(size_t bytes) const;
  void release_pages(uint64_t offset, size_t bytes) const;

  std::mutex mutex_;
  Descriptor file_;
  uint64_t file_bytes_ = 0;
  std::map<const std::byte*, Allocation> allocations_;
  std::map<uint64_t, size_t> taken_;  // offset -> bytes
};

}  // namespace sennit::shm
