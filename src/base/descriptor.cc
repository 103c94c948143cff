#include "base/descriptor.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <unordered_set>

#include "base/error.h"
#include "base/process.h"

namespace sennit {
namespace {

struct OpenDescriptors {
  std::mutex mutex;
  std::unordered_set<int> numbers;
};

// Never destroyed, for the sake of exit handlers.
OpenDescriptors& open_descriptors() {
  static auto& open = *new OpenDescriptors;
  return open;
}

void close_all_in_child() {
  OpenDescriptors& open = open_descriptors();
  for (const int number : open.numbers) close(number);
  open.numbers.clear();
  open.mutex.unlock();
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { open_descriptors().mutex.lock(); }, [] { open_descriptors().mutex.unlock(); }, close_all_in_child);

}  // namespace

Descriptor::Descriptor(int number, const char* action) : number_(number), generation_(fork_generation) {
  if (number < 0) fail_system(action);
  const std::lock_guard lock(open_descriptors().mutex);
  open_descriptors().numbers.insert(number);
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(generation_, other.generation_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ < 0 || generation_ != fork_generation) return;
  const std::lock_guard lock(open_descriptors().mutex);
  open_descriptors().numbers.erase(number_);
  close(number_);
}

Descriptor create_shared_memory(const char* label, size_t bytes) {
  Descriptor memory(memfd_create(label, MFD_CLOEXEC), "create shared memory");
  resize_shared_memory(memory, bytes);
  return memory;
}

void resize_shared_memory(const Descriptor& memory, size_t bytes) {
  // Passing the file size limit would raise SIGXFSZ, which ends the program.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    errno = EFBIG;
  } else if (ftruncate(memory.get(), static_cast<off_t>(bytes)) == 0) {
    return;
  }
  fail_system("size shared memory");
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

Mapping::Mapping(const Descriptor& memory, size_t offset, size_t bytes) : size_(bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), static_cast<off_t>(offset));
  if (start == MAP_FAILED) fail_system("map shared memory");
  data_ = static_cast<std::byte*>(start);
}

Mapping Mapping::private_memory(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail_system("allocate memory");
  Mapping mapping;
  mapping.data_ = static_cast<std::byte*>(start);
  mapping.size_ = bytes;
  mapping.hide();
  return mapping;
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Mapping::hide() const {
  madvise(data_, size_, MADV_DONTFORK);
  madvise(data_, size_, MADV_DONTDUMP);
}

int reserve_pages(std::byte* start, size_t bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE; kernels before 5.14 refuse it, and fault pages in on use
  const size_t lead = reinterpret_cast<uintptr_t>(start) % page_size();
  if (madvise(start - lead, lead + bytes, kPopulateWrite) == 0) return 0;
  return errno == ENOMEM || errno == EFAULT ? ENOMEM : 0;
}

}  // namespace sennit
