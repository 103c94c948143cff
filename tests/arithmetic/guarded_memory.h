// Room for one array between two unreadable pages, with known bytes around the array.
#pragma once

#include <cstddef>
#include <memory>

namespace sennit::arithmetic_test {

class GuardedMemory {
 public:
  // Each forgets the previous array, and fills the new one and its surroundings with the guard byte.
  std::byte* place(size_t bytes, size_t offset);
  std::byte* place_at_end(size_t bytes);

  bool guards_are_intact() const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* mapping) const;
  };

  void reserve(size_t bytes);
  size_t guard_before() const;
  size_t guard_after() const;

  std::unique_ptr<std::byte, Unmap> mapping_;
  size_t capacity_ = 0;
  std::byte* array_ = nullptr;
  size_t offset_ = 0;
  size_t bytes_ = 0;
};

}  // namespace sennit::arithmetic_test
