// Owners for file descriptors and mappings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace sennit {

// Closed in a forked child, so that the child keeps none of its parent's sockets or memory alive.
class Descriptor {
 public:
  Descriptor() = default;
  // Adopts the result of a system call; if that is negative, throws "could not ACTION".
  Descriptor(int number, const char* action);
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
  uint32_t generation_ = 0;
};

// A nameless, sparse file in memory. It ends with its last descriptor or mapping.
Descriptor create_shared_memory(const char* label, size_t bytes);
void resize_shared_memory(const Descriptor& memory, size_t bytes);

size_t page_size();
constexpr size_t round_up(size_t value, size_t multiple) { return (value + multiple - 1) / multiple * multiple; }

// A readable, writable mapping.
class Mapping {
 public:
  // Zeroed, hidden, and backed as it is touched.
  static Mapping private_memory(size_t bytes);
  Mapping() = default;
  Mapping(const Descriptor& memory, size_t offset, size_t bytes);
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  // Leaves it out of forked children and core dumps.
  void hide() const;

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// Backs mapped bytes with memory now, so that a shortage is an error and not a later SIGBUS. Returns 0 or an errno.
int reserve_pages(std::byte* start, size_t bytes);

}  // namespace sennit
