// The memory that collectives are measured on. Nothing else in the benchmark knows where it lives or touches it.
#pragma once

#include <cstddef>
#include <span>

#include "bench/team.h"

namespace sennit::command {

// On a GPU it has a twin in host memory, through which it is written and read.
class Buffer {
 public:
  // Throws unless `buffers` of this size fit, since Linux would grant them and then kill a rank that fills them.
  static void require_room(size_t bytes, size_t buffers);

  // Page-aligned on the host, where one that is `for_window` comes from sennit_mem_alloc.
  Buffer(const Member& owner, size_t bytes, bool for_window);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  // Collective.
  sennit_status register_window() { return sennit_window_register(owner_.comm, address(0), bytes_, &window_); }

  // For calls on this memory.
  void* address(size_t offset) const { return (on_gpu_ ? static_cast<std::byte*>(on_gpu_.get()) : data_) + offset; }

  // Calls see what was written once it is uploaded, and reads see their results once those are downloaded.
  void write(size_t offset, std::span<const std::byte> bytes);
  void upload(size_t offset, size_t bytes);
  void download(size_t offset, size_t bytes);
  std::span<const std::byte> read(size_t offset, size_t bytes) const { return {data_ + offset, bytes}; }

 private:
  const Member& owner_;
  size_t bytes_;
  bool shareable_;
  std::byte* data_ = nullptr;
  Gpu::Handle on_gpu_;
  sennit_window window_ = nullptr;
};

}  // namespace sennit::command
