// Which algorithm, protocol and chunk size a call gets. Built from inputs on which all ranks agree, so they choose
// alike.
#pragma once

#include <optional>

#include "collectives/algorithms.h"
#include "protocol/binding.h"
#include "protocol/link_memory.h"

namespace sennit {

class Selection {
 public:
  struct Inputs {
    int ranks;
    bool crowded;  // ranks outnumber CPUs
    bool can_read_processes;
    size_t slot_bytes;
    size_t cache_bytes;
    std::optional<Algorithm> algorithm;
    std::optional<Protocol> protocol;
    bool checks_pointers = false;  // may differ by rank; the fast path does not check them
  };
  explicit Selection(const Inputs& inputs);

  // Uneven forms choose as if large, since not every rank knows their size.
  Algorithm algorithm(const CallShape& shape) const {
    const Row& row = rows_[static_cast<int>(shape.collective)][is_narrow_float(shape.type)];
    return !shape.uneven && shape.bytes <= row.small_up_to ? row.small : row.large;
  }
  size_t chunk_bytes(uint32_t widest_span) const;
  // Whether to write an output of this size past the caches.
  bool streams(size_t output_bytes) const { return output_bytes >= stream_from_; }
  // Calls below this size run as one-shot, in a single chunk that is neither shared nor lent.
  size_t simple_below(Collective collective) const { return simple_below_[static_cast<int>(collective)]; }
  const ProtocolLimits& limits() const { return limits_; }

 private:
  struct Row {
    Algorithm small = Algorithm::kOneShot;
    uint64_t small_up_to = 0;  // CallShape::bytes
    Algorithm large = Algorithm::kOneShot;
  };
  static Row choose(Collective collective, bool narrow_float, const Inputs& inputs);

  Row rows_[kCollectiveCount][2];
  size_t simple_below_[kCollectiveCount];
  ProtocolLimits limits_;
  size_t largest_chunk_;
  size_t stream_from_;
};

}  // namespace sennit
