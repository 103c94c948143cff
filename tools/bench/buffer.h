// The memory that collectives are measured on. Nothing else in the benchmark knows where it lives or touches it.
#pragma once

#include <cstddef>
#include <span>

#include "bench/job.h"

namespace sennit::command {

class Buffer {
 public:
  static constexpr const char* kDevice = "host";

  // Throws unless `buffers` of this size fit, since Linux would grant them and then kill a rank that fills them.
  static void require_room(size_t bytes, size_t buffers);

  // Page-aligned. A shareable buffer comes from sennit_mem_alloc.
  Buffer(const Job& job, size_t bytes, bool shareable);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  // Collective.
  void register_window();

  // For calls on this memory.
  void* address(size_t offset) const { return data_ + offset; }
  static sennit_stream stream() { return SENNIT_BLOCKING; }

  void write(size_t offset, std::span<const std::byte> bytes);
  // Valid until the buffer's next use.
  std::span<const std::byte> read(size_t offset, size_t bytes) const { return {data_ + offset, bytes}; }

 private:
  sennit_comm comm_;
  size_t bytes_;
  bool shareable_;
  std::byte* data_ = nullptr;
  sennit_window window_ = nullptr;
};

}  // namespace sennit::command
