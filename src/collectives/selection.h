// Which algorithm, protocol and chunk size a host call gets: the model's picks under a tuning table's, frozen as ranges
// of sizes. Built from inputs on which all ranks agree, so they choose alike.
#pragma once

#include <optional>
#include <vector>

#include "collectives/choice.h"
#include "collectives/network_model.h"
#include "collectives/reproducible.h"
#include "protocol/binding.h"

namespace sennit {

class Selection {
 public:
  struct Inputs {
    int ranks = 1;
    int ranks_per_cpu = 1;  // more if they take turns
    bool can_read_processes = false;
    size_t slot_bytes = 0;
    size_t cache_bytes = 0;
    std::optional<Algorithm> algorithm{};  // these two override the model and the table
    std::optional<Protocol> protocol{};
    bool round_once = true;
    bool reproducible = false;  // overrides all that would change the order of a fold
    Tuning tuning{};
    bool skips_fast_path = false;           // which checks no pointers and traces nothing; may differ by rank
    std::optional<NetworkModel> network{};  // if the ranks are on several machines
  };

  struct Method {
    size_t chunk_bytes(uint32_t widest_span) const;

    uint64_t up_to;  // CallShape::bytes, inclusive
    // Calls below this size run as one-shot, in a single chunk that is neither shared nor lent.
    size_t simple_below;
    ProtocolLimits limits;
    uint32_t longest_message;
    Algorithm algorithm;
  };

  explicit Selection(const Inputs& inputs);

  // Uneven forms choose as if large, since not every rank knows their size.
  const Method& method(const CallShape& shape) const {
    const bool in_order = keeps_order_ && depends_on_order(shape);
    const Row& row = rows_[static_cast<int>(shape.collective)][in_order][is_narrow_float(shape.type)];
    if (shape.uneven) return row.uneven;
    const Method* method = row.by_size.data();
    while (shape.bytes > method->up_to) ++method;
    return *method;
  }
  // The method's packet limit, if the call is a simple one. The smallest calls take no search.
  std::optional<size_t> packet_limit_if_simple(const CallShape& even) const {
    const Smallest& smallest = smallest_[static_cast<int>(even.collective)];
    if (even.bytes < smallest.below) [[likely]]
      return smallest.packet_up_to;
    const Method& found = method(even);
    return even.bytes < found.simple_below ? std::optional(found.limits.packet_up_to) : std::nullopt;
  }
  // Whether to write an output of this size past the caches.
  bool streams(size_t output_bytes) const { return output_bytes >= stream_from_; }

 private:
  struct Row {
    std::vector<Method> by_size;  // the last has no end
    Method uneven;
  };

  // For all types.
  struct Smallest {
    size_t below;
    size_t packet_up_to;
  };

  Smallest smallest_[kCollectiveCount];
  Row rows_[kCollectiveCount][2][2];  // by whether it must keep the order, and whether it is of narrow floats
  size_t stream_from_;
  bool keeps_order_;
};

}  // namespace sennit
