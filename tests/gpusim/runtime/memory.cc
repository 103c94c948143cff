#include "gpusim/runtime/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

constexpr uint64_t kDeviceAddresses = uint64_t{256} << 30;
constexpr uint64_t kGap = 64 << 10;  // at least this lies between allocations, so that an overrun hits nothing

uint64_t first_device_address = 0;

std::map<uint64_t, AllocationPtr>& table() {
  static auto& by_address = *new std::map<uint64_t, AllocationPtr>;
  return by_address;
}

// The lowest that fits, so that freed addresses come back soon.
uint64_t free_device_address(size_t size) {
  if (first_device_address == 0) {
    void* range = mmap(nullptr, kDeviceAddresses, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(range != MAP_FAILED, "256 GiB of addresses cannot be reserved: see ulimit -v", cudaErrorMemoryAllocation);
    first_device_address = address_of(range);
  }
  const auto after = [](uint64_t end) { return (end + 2 * kGap - 1) / kGap * kGap; };
  uint64_t address = after(first_device_address);
  for (auto next = table().lower_bound(address); next != table().end() && is_device_address(next->first); ++next) {
    if (after(address + size) <= next->first) break;
    address = after(next->second->end());
  }
  require(is_device_address(after(address + size)), "no device addresses are left", cudaErrorMemoryAllocation);
  return address;
}

void write_garbage(std::byte* bytes, size_t size, uint64_t state) {
  for (size_t done = 0; done < size; done += sizeof state) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const uint64_t word = state ^ (state >> 32);
    if (size - done >= sizeof word) {
      std::memcpy(bytes + done, &word, sizeof word);
    } else {
      std::memcpy(bytes + done, &word, size - done);
    }
  }
}

// Only the two ends of a large allocation: touching every page would cost more than most tests do.
void spoil(const Allocation& allocation) {
  const size_t head = std::min(allocation.size, settings().garbage_bytes / 2);
  const size_t tail = std::min(allocation.size - head, settings().garbage_bytes / 2);
  write_garbage(allocation.bytes(), head, settings().seed + allocation.id);
  write_garbage(allocation.bytes() + allocation.size - tail, tail, ~allocation.id);
}

bool uses_capacity(Allocation::Kind kind) { return kind == Allocation::kDevice || kind == Allocation::kPool; }

// `sign` is 1 for a new allocation and -1 for a released one.
void account(const Allocation& allocation, int sign) {
  const uint64_t change = sign * allocation.size;
  if (uses_capacity(allocation.kind)) devices()[allocation.device].used_bytes += change;
  if (allocation.kind == Allocation::kImported) {
    counters().open_ipc_mappings += sign;
  } else if (allocation.is_host()) {
    counters().live_pinned_bytes += change;
    counters().pinned_allocations += sign > 0;
  } else if (allocation.kind != Allocation::kVariable) {
    counters().live_device_bytes += change;
    counters().device_allocations += sign > 0;
  }
}

AllocationPtr describe(Allocation::Kind kind, size_t size, const Device& device) {
  static uint64_t ids = 0;
  auto allocation = std::make_shared<Allocation>();
  allocation->kind = kind;
  allocation->id = ++ids;
  allocation->size = size;
  allocation->device = device.ordinal;
  allocation->gpu = device.gpu;
  return allocation;
}

AllocationPtr enter(const AllocationPtr& allocation, uint64_t address) {
  allocation->begin = address;
  require(table().emplace(address, allocation).second, "memory at this address was unmapped while it was registered",
          cudaErrorHostMemoryAlreadyRegistered);
  account(*allocation, 1);
  return allocation;
}

std::string why_nothing_is_at(uint64_t address) {
  const auto next = table().upper_bound(address);
  if (next != table().begin()) {
    const Allocation& below = *std::prev(next)->second;
    if (address - below.end() < (below.is_on_gpu() ? kGap : 256)) {
      return "It is " + std::to_string(address - below.end()) + " bytes past the end of an allocation of " +
             std::to_string(below.size) + " bytes.";
    }
  }
  if (is_device_address(address)) return "No allocation has this device address: it was freed, or is out of bounds.";
  return "It is neither device memory nor pinned or registered host memory.";
}

}  // namespace

AllocationPtr allocate(Allocation::Kind kind, size_t size, Device& device) {
  const size_t room = uses_capacity(kind) ? settings().memory_bytes - device.used_bytes : kDeviceAddresses;
  require(size <= room, "there is not that much memory: see GPUSIM_MEMORY_MIB", cudaErrorMemoryAllocation);
  const AllocationPtr allocation = describe(kind, size, device);
  allocation->backing = allocation->is_on_gpu() ? Backing::for_device(size) : Backing::for_host(size);
  spoil(*allocation);
  return enter(allocation, allocation->is_on_gpu() ? free_device_address(size) : address_of(allocation->bytes()));
}

AllocationPtr register_host_range(void* begin, size_t size) {
  const uint64_t address = address_of(begin);
  const auto next = table().lower_bound(address);
  require(!find_allocation(address) && (next == table().end() || next->first - address >= size),
          "the range overlaps pinned memory", cudaErrorHostMemoryAlreadyRegistered);
  return enter(describe(Allocation::kRegistered, size, current_device()), address);
}

AllocationPtr import_range(const SharedRange& range, int gpu) {
  const AllocationPtr allocation = describe(Allocation::kImported, range.size, current_device());
  allocation->gpu = gpu;
  allocation->import_token = range.token;
  allocation->backing = Backing::open(range);
  return enter(allocation, free_device_address(range.size));
}

void release(const AllocationPtr& allocation) {
  if (allocation->freed.exchange(true)) return;
  account(*allocation, -1);
  if (allocation->backing) allocation->backing->stop_sharing();
  table().erase(allocation->begin);
}

void release_memory_of(int device) {
  std::vector<AllocationPtr> owned;
  for (const auto& [address, allocation] : table()) {
    if (allocation->device == device) owned.push_back(allocation);
  }
  for (const AllocationPtr& allocation : owned) release(allocation);
}

const std::map<uint64_t, AllocationPtr>& allocations() { return table(); }

AllocationPtr find_allocation(uint64_t address) {
  auto found = table().upper_bound(address);
  if (found == table().begin()) return nullptr;
  --found;
  return address < found->second->end() ? found->second : nullptr;
}

bool is_device_address(uint64_t address) {
  return first_device_address != 0 && address - first_device_address < kDeviceAddresses;
}

const char* why_unreachable(const Allocation& allocation, const Device& device) {
  if (!allocation.is_on_gpu() || allocation.device == device.ordinal) return nullptr;
  if (allocation.kind == Allocation::kImported) return "its IPC handle was not opened on this device";
  if (allocation.kind == Allocation::kPool) return "peer access does not cover memory from cudaMallocAsync";
  return device.enabled_peers.contains(allocation.device) ? nullptr : "peer access to that device is not enabled";
}

std::optional<Region> DeviceView::find(uint64_t address, std::string& why_not) const {
  const std::lock_guard lock(runtime_lock());
  const AllocationPtr allocation = find_allocation(address);
  if (!allocation) {
    why_not = why_nothing_is_at(address);
    return std::nullopt;
  }
  if (const char* reason = why_unreachable(*allocation, device_)) {
    why_not = "The kernel runs on device " + std::to_string(device_.ordinal) + ", the memory is of device " +
              std::to_string(allocation->device) + ", and " + reason + ".";
    return std::nullopt;
  }
  const bool is_local = !allocation->is_host() && allocation->gpu == device_.gpu;
  return Region{
      .begin = allocation->begin,
      .end = allocation->end(),
      .bytes = allocation->is_on_gpu() && !is_local ? allocation->backing->bytes_for_peers() : allocation->bytes(),
      .is_local = is_local,
      .has_atomics = is_local || allocation->kind == Allocation::kManaged,
      .freed = {allocation, &allocation->freed},
      .is_on_host = allocation->is_host(),
  };
}

}  // namespace gpusim::runtime
