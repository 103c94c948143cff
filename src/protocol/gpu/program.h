// A schedule, unrolled into the tables that the executor kernel reads. Offsets count from the rank's RankState.
#pragma once

#include <cstdint>

#include "protocol/gpu/link_memory.h"

namespace sennit::gpu {

struct alignas(8) Operand {
  static constexpr uint8_t kNoRequest = 0xff;

  Space space;
  uint8_t peer;
  Loan loan;
  uint8_t block;
  uint8_t request;  // a destination: the source on the same link
};

struct alignas(16) Move {
  uint32_t operands;  // the sources, then the destinations
  uint8_t span;
  uint8_t sources;
  uint8_t destinations;
  bool is_fan;  // several copies side by side: source i goes to destination i
  bool folds;
  bool finishes;
  bool reads_input;
  bool is_sized_by_output;
  bool has_one_scratch_block;  // as its schedule
  Partials partials;
};

// `move_count` Moves, and then one whose destinations are those to which the lane may lend.
struct alignas(8) Lane {
  uint32_t moves;
  uint16_t move_count;
  uint8_t channel;  // within a stripe
  uint8_t part;     // of each block
};

struct Program {
  uint32_t lanes = 0;
  uint8_t lane_count = 0;
  uint8_t width = 1;  // channels that a stripe takes
  uint8_t parts = 1;  // each block is cut in as many, and each part has lanes of its own
  uint8_t blocks = 1;

  // Whole vectors; the last part takes what is left.
  constexpr uint64_t part_bytes(uint64_t block_bytes) const {
    return parts == 1 ? block_bytes : (block_bytes / (parts * kVectorBytes) + 1) * kVectorBytes;
  }
};

}  // namespace sennit::gpu
