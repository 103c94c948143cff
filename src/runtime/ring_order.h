// The order of ranks in the host's rings and trees, which keeps neighbours within a cache or a NUMA node.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "topology/host.h"

namespace sennit {

// A place in the segment. Rank 0 alone looks at the machine, and publishes before an exchange; all read after it.
class RingOrder {
 public:
  static size_t bytes_for(int size) { return size * sizeof(Entry); }
  RingOrder(std::byte* memory, int size) : entries_(reinterpret_cast<Entry*>(memory), size) {}

  void publish(std::span<const HostShare> ranks) const;
  std::vector<int> read() const { return {entries_.begin(), entries_.end()}; }

 private:
  using Entry = std::atomic<int>;

  std::span<Entry> entries_;
};

}  // namespace sennit
