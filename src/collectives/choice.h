// How to run a call, as the cost model or a tuning table decides it.
#pragma once

#include "collectives/algorithms.h"
#include "protocol/link_memory.h"

namespace sennit {

struct Choice {
  Algorithm algorithm = Algorithm::kOneShot;
  Protocol protocol = Protocol::kStaged;
  uint32_t chunk_bytes = 0;  // at most; 0 for the longest that suits
  uint32_t channels = 0;     // likewise. GPUs only.
  bool operator==(const Choice&) const = default;
};

// Measured choices for one communicator and one kind of memory. The model decides where there is no row.
struct Tuning {
  struct Row {
    Collective collective;
    uint64_t from_bytes;  // these two: CallShape::bytes, inclusive
    uint64_t to_bytes;
    Choice choice;
  };

  const Choice* find(const CallShape& shape) const {
    for (const Row& row : rows) {
      if (row.collective == shape.collective && row.from_bytes <= shape.bytes && shape.bytes <= row.to_bytes) {
        return shape.uneven ? nullptr : &row.choice;
      }
    }
    return nullptr;
  }

  std::vector<Row> rows;
};

}  // namespace sennit
