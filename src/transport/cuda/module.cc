#include "transport/cuda/module.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "base/error.h"
#include "base/process.h"

namespace sennit::gpu {
namespace {

Driver& load() {
  // Beside this library, so that the two come from one build.
  const std::string path = beside_library("libsennit_cuda.so");
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    fail(SENNIT_ERROR_UNSUPPORTED,
         "the CUDA module could not be loaded: {}. Build Sennit where nvcc is found and put the CUDA runtime on the "
         "library path, or use host memory with SENNIT_BLOCKING.",
         std::string(dlerror()));
  }
  const auto entry = reinterpret_cast<DriverEntry>(dlsym(module, kDriverEntryName));
  Driver* found = entry != nullptr ? entry(SENNIT_VERSION) : nullptr;
  if (found == nullptr) {
    fail(SENNIT_ERROR_UNSUPPORTED, "{} is from another version of Sennit. Install the library and the module together.",
         path);
  }
  return *found;
}

bool cuda_is_loaded() {
  const auto is_cuda = [](dl_phdr_info* library, size_t, void*) -> int {
    return std::strstr(library->dlpi_name, "libcuda.so") != nullptr ||
           std::strstr(library->dlpi_name, "libcudart.so") != nullptr;
  };
  return dl_iterate_phdr(is_cuda, nullptr) != 0;
}

}  // namespace

Driver& driver() {
  static Driver& loaded = load();
  return loaded;
}

int device_holding(const void* pointer) {
  if (!cuda_is_loaded()) return -1;
  try {
    const PointerInfo info = driver().describe(pointer);
    return info.kind == PointerInfo::kDevice ? info.device : -1;
  } catch (const Error&) {  // there is no module
    return -1;
  }
}

PinnedMemory::PinnedMemory(size_t bytes, const Placer& place)
    : PinnedMemory(create_shared_memory("sennit-pinned", round_up(bytes, page_size())), 0, round_up(bytes, page_size()),
                   place) {}

PinnedMemory::PinnedMemory(const Descriptor& file, size_t offset, size_t bytes, const Placer& place)
    : mapping_(file, offset, bytes) {
  mapping_.hide();
  if (place) place(mapping_.data(), bytes);
  on_device_ = driver().pin(mapping_.data(), bytes);
  pin_.reset(mapping_.data());
}

}  // namespace sennit::gpu
