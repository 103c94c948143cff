#include "transport/shm/neighbour.h"

#include <sys/uio.h>

#include <cerrno>

#include "base/wait.h"

namespace sennit::shm {

int read_process_memory(int pid, uint64_t address, void* into, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const iovec local{static_cast<char*>(into) + done, bytes - done};
    const iovec remote{reinterpret_cast<void*>(address + done), bytes - done};
    const ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    if (copied <= 0) return copied < 0 ? errno : EFAULT;
    done += copied;
  }
  return 0;
}

Neighbour::Neighbour(int its_rank, int pid, bool in_this_process, std::atomic<uint32_t>& its_asleep, std::byte* segment)
    : pid_(pid), asleep_(&its_asleep), segment_(segment) {
  rank = its_rank;
  shares_process = in_this_process;
  asleep = &its_asleep;
}

void Neighbour::map_window(const Descriptor& arena, uint64_t offset, size_t bytes, size_t piece_bytes) {
  const uint64_t last = (offset + bytes - 1) / kGranuleBytes;
  if (granules_.size() <= last) granules_.resize(last + 1);
  for (uint64_t granule = offset / kGranuleBytes; granule <= last; ++granule) {
    if (granules_[granule].data() != nullptr) continue;
    granules_[granule] = Mapping(arena, granule * kGranuleBytes, kGranuleBytes + piece_bytes);
    granules_[granule].hide();
  }
}

std::byte* Neighbour::map(const Address& address) {
  if (address.base == Address::kSegment) return segment_ + address.offset;
  if (address.base == Address::kWindows) {
    return granules_[address.offset / kGranuleBytes].data() + address.offset % kGranuleBytes;
  }
  return address.base == Address::kProcess && shares_process ? reinterpret_cast<std::byte*>(address.offset) : nullptr;
}

int Neighbour::read(const Address& address, std::byte* into, size_t bytes) {
  return read_process_memory(pid_, address.offset, into, bytes);
}

void Neighbour::wake() { wake_if_asleep(*asleep_); }

}  // namespace sennit::shm
