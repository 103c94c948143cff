#include "arithmetic/guarded_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

namespace sennit::arithmetic_test {
namespace {

constexpr size_t kGuardBytes = 128;
constexpr char kGuard = 0x5a;

size_t page_bytes() {
  static const size_t bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace

void GuardedMemory::Unmap::operator()(std::byte* mapping) const { munmap(mapping, bytes); }

void GuardedMemory::reserve(size_t bytes) {
  if (mapping_ && bytes <= capacity_) return;
  capacity_ = (bytes / page_bytes() + 1) * page_bytes();
  const size_t total = capacity_ + 2 * page_bytes();
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  mapping_ = {static_cast<std::byte*>(mapping), Unmap{total}};
  if (mprotect(mapping_.get() + page_bytes(), capacity_, PROT_READ | PROT_WRITE) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
}

std::byte* GuardedMemory::place(size_t bytes, size_t offset) {
  reserve(offset + bytes);
  offset_ = offset;
  bytes_ = bytes;
  array_ = mapping_.get() + page_bytes() + offset;
  std::memset(array_ - guard_before(), kGuard, guard_before() + bytes + guard_after());
  return array_;
}

std::byte* GuardedMemory::place_at_end(size_t bytes) {
  reserve(bytes);
  return place(bytes, capacity_ - bytes);
}

size_t GuardedMemory::guard_before() const { return std::min(offset_, kGuardBytes); }
size_t GuardedMemory::guard_after() const { return std::min(capacity_ - offset_ - bytes_, kGuardBytes); }

bool GuardedMemory::guards_are_intact() const {
  static const std::string guard(kGuardBytes, kGuard);
  return std::memcmp(array_ - guard_before(), guard.data(), guard_before()) == 0 &&
         std::memcmp(array_ + bytes_, guard.data(), guard_after()) == 0;
}

}  // namespace sennit::arithmetic_test
