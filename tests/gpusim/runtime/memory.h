// The allocations of this process, and which device may touch which.
// Device pointers lie in a range that the host cannot access; the simulator finds their bytes elsewhere.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "gpusim/machine/machine.h"
#include "gpusim/runtime/backing.h"
#include "gpusim/runtime/device.h"

namespace gpusim::runtime {

struct Allocation {
  enum Kind {
    kDevice,
    kPool,      // cudaMallocAsync
    kVariable,  // of a module
    kImported,  // cudaIpcOpenMemHandle
    kManaged,
    kPinned,
    kRegistered,
  } kind = kDevice;
  uint64_t id = 0;  // never reused
  uint64_t begin = 0;
  size_t size = 0;
  int device = 0;                    // that was current when it was made
  int gpu = 0;                       // that holds it
  unsigned host_flags = 0;           // of kPinned and kRegistered
  uint64_t import_token = 0;         // of kImported
  size_t import_count = 0;           // of kImported
  std::unique_ptr<Backing> backing;  // none for kRegistered
  std::atomic<bool> freed = false;

  bool is_on_gpu() const { return kind <= kImported; }
  bool is_host() const { return kind >= kPinned; }
  uint64_t end() const { return begin + size; }
  void* pointer() const { return reinterpret_cast<void*>(begin); }
  std::byte* bytes() const { return backing ? backing->bytes() : static_cast<std::byte*>(pointer()); }
};
using AllocationPtr = std::shared_ptr<Allocation>;

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// New memory, full of garbage.
AllocationPtr allocate(Allocation::Kind kind, size_t size, Device& device);
AllocationPtr register_host_range(void* begin, size_t size);
AllocationPtr import_range(const SharedRange& range, int gpu);
// Its address is free at once. Its bytes stay until the last kernel or copy lets go of them.
void release(const AllocationPtr& allocation);
void release_memory_of(int device);

// By address.
const std::map<uint64_t, AllocationPtr>& allocations();
// The one that contains the address, or null.
AllocationPtr find_allocation(uint64_t address);
// Allocated or not.
bool is_device_address(uint64_t address);
// Null if the device may touch the allocation.
const char* why_unreachable(const Allocation& allocation, const Device& device);

// What a kernel on the device sees. It is used without the runtime's lock.
class DeviceView : public AddressSpace {
 public:
  explicit DeviceView(const Device& device) : device_(device) {}
  std::optional<Region> find(uint64_t address, std::string& why_not) const override;

 private:
  const Device& device_;
};

}  // namespace gpusim::runtime
