#include "cuda/support/heap.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace sennit::test {
namespace {

thread_local size_t* library_allocations = nullptr;

[[maybe_unused]] bool sennit_is_nearer_than_cuda() {
  void* frames[64];
  const int depth = backtrace(frames, std::size(frames));
  for (int frame = 0; frame < depth; ++frame) {
    Dl_info where = {};
    if (dladdr(frames[frame], &where) == 0) continue;
    if (std::strstr(where.dli_fname, "/libcuda") != nullptr) return false;
    if (std::strstr(where.dli_fname, "/libsennit") != nullptr) return true;
  }
  return false;
}

}  // namespace

size_t count_library_allocations(const std::function<void()>& body) {
  size_t count = 0;
  library_allocations = &count;
  body();
  library_allocations = nullptr;
  return count;
}

}  // namespace sennit::test

#ifndef __SANITIZE_ADDRESS__
void* operator new(size_t bytes) {
  using namespace sennit::test;
  if (size_t* count = std::exchange(library_allocations, nullptr)) {
    if (sennit_is_nearer_than_cuda()) ++*count;
    library_allocations = count;
  }
  void* block = std::malloc(bytes != 0 ? bytes : 1);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
#endif
