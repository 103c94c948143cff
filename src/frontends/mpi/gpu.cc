#include "gpu.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstdio>

namespace sennit::mpi {
namespace {

// Declared here, so that building needs no CUDA. A handle is a pointer, a GPU address an integer, a result an int.
struct Driver {
  int (*get_attributes)(unsigned count, const int* attributes, void** values, uintptr_t address);
  int (*get_context)(void** context);
  int (*set_context)(void* context);
  int (*retain_primary_context)(void** context, int device);
  int (*release_primary_context)(int device);
  int (*to_host)(void* host, uintptr_t gpu, size_t bytes);
  int (*to_gpu)(uintptr_t gpu, const void* host, size_t bytes);
  int (*synchronize)(void* stream);
};

std::atomic<const Driver*> known_driver = nullptr;

const Driver* open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  const auto bind = [library]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  static Driver driver;
  static const bool complete =
      bind(driver.get_attributes, "cuPointerGetAttributes") && bind(driver.get_context, "cuCtxGetCurrent") &&
      bind(driver.set_context, "cuCtxSetCurrent") && bind(driver.retain_primary_context, "cuDevicePrimaryCtxRetain") &&
      bind(driver.release_primary_context, "cuDevicePrimaryCtxRelease_v2") && bind(driver.to_host, "cuMemcpyDtoH_v2") &&
      bind(driver.to_gpu, "cuMemcpyHtoD_v2") && bind(driver.synchronize, "cuStreamSynchronize");
  return complete ? &driver : nullptr;
}

uint64_t libraries_ever_loaded() {
  uint64_t count = 0;
  const auto read_first = [](dl_phdr_info* info, size_t, void* result) {
    *static_cast<uint64_t*>(result) = info->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read_first, &count);
  return count;
}

// Looking by name searches the disk, so it is done once for each change of the process's libraries.
const Driver* loaded_driver() {
  static std::atomic<uint64_t> absent_at = 0;
  if (const Driver* driver = known_driver.load(std::memory_order_acquire)) return driver;
  const uint64_t libraries = libraries_ever_loaded();
  if (libraries == absent_at.load(std::memory_order_relaxed)) return nullptr;
  const Driver* driver = open_driver();
  if (driver == nullptr) {
    absent_at.store(libraries, std::memory_order_relaxed);
  } else {
    known_driver.store(driver, std::memory_order_release);
  }
  return driver;
}

struct Place {
  Place(const Driver& driver, const void* address) {
    constexpr int kContext = 1, kMemoryType = 2, kIsManaged = 8, kDeviceOrdinal = 9;
    constexpr unsigned kDeviceMemory = 2;
    const int attributes[] = {kContext, kMemoryType, kIsManaged, kDeviceOrdinal};
    unsigned type = 0, managed = 0;
    void* values[] = {&context, &type, &managed, &device};
    // A driver that is not initialised refuses, and stays so.
    on_gpu = driver.get_attributes(4, attributes, values, reinterpret_cast<uintptr_t>(address)) == 0 &&
             type == kDeviceMemory && managed == 0;
  }

  bool on_gpu = false;
  void* context = nullptr;  // none for memory from a pool
  int device = 0;
};

// The calling thread may have another context, or none.
template <class Copy>
int in_context_of(const void* address, Copy copy) {
  const Driver& driver = *known_driver.load(std::memory_order_acquire);
  const Place place(driver, address);
  void* context = place.context;
  void* previous = nullptr;
  if (const int error = driver.get_context(&previous)) return error;
  if (context == nullptr) {
    if (const int error = driver.retain_primary_context(&context, place.device)) return error;
  }
  int error = driver.set_context(context);
  if (error == 0) error = copy(driver);
  driver.set_context(previous);
  if (place.context == nullptr) driver.release_primary_context(place.device);
  return error;
}

}  // namespace

void watch_for_cuda() {
  char last_name[4096] = {};
  const auto note_name = [](dl_phdr_info* info, size_t, void* name) {
    std::snprintf(static_cast<char*>(name), sizeof last_name, "%s", info->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note_name, last_name);
  // Never closed, so that its entry stays in the list, ahead of every library that is loaded later.
  void* last = dlopen(last_name, RTLD_LAZY | RTLD_NOLOAD);
  link_map* entry = nullptr;
  if (last == nullptr || dlinfo(last, RTLD_DI_LINKMAP, &entry) != 0 || loaded_driver() != nullptr) return;
  later_library.store(reinterpret_cast<const void* const*>(&entry->l_next), std::memory_order_relaxed);
}

bool driver_says_on_gpu(const void* a, const void* b) {
  const Driver* driver = loaded_driver();
  return driver != nullptr && (Place(*driver, a).on_gpu || (b != a && Place(*driver, b).on_gpu));
}

int copy_from_gpu(void* host, const void* gpu, size_t bytes) {
  return in_context_of(
      gpu, [&](const Driver& driver) { return driver.to_host(host, reinterpret_cast<uintptr_t>(gpu), bytes); });
}

int copy_to_gpu(void* gpu, const void* host, size_t bytes) {
  return in_context_of(gpu, [&](const Driver& driver) {
    // A copy from pageable memory may return while the data is on its way.
    const int error = driver.to_gpu(reinterpret_cast<uintptr_t>(gpu), host, bytes);
    return error != 0 ? error : driver.synchronize(nullptr);
  });
}

}  // namespace sennit::mpi
