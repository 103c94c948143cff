// A peer on this machine, and the ways into its memory.
#pragma once

#include <vector>

#include "base/descriptor.h"
#include "protocol/peer.h"

namespace sennit::shm {

// Copies from another process through the kernel. Returns 0 or an errno.
int read_process_memory(int pid, uint64_t address, void* into, size_t bytes);

class Neighbour final : public Peer {
 public:
  Neighbour(int its_rank, int pid, bool in_this_process, std::atomic<uint32_t>& its_asleep, std::byte* segment);

  // Maps a range of the peer's arena, so that any piece of it up to `piece_bytes` long is contiguous here. The mapping
  // lasts as long as this object: it costs only addresses, and lets either side deregister without telling the other.
  void map_window(const Descriptor& arena, uint64_t offset, size_t bytes, size_t piece_bytes);

  int reserve(std::byte* start, size_t bytes) override { return reserve_pages(start, bytes); }
  std::byte* map(const Address& address) override;
  int read(const Address& address, std::byte* into, size_t bytes) override;
  void wake() override;

 private:
  static constexpr uint64_t kGranuleBytes = uint64_t{64} << 20;

  int pid_;
  std::atomic<uint32_t>* asleep_;
  std::byte* segment_;
  std::vector<Mapping> granules_;
};

}  // namespace sennit::shm
