// The collectives that can be measured, as data: the shape of their buffers, what they deliver, and how to call them.
#pragma once

#include <span>
#include <string_view>

#include "sennit/sennit.h"

namespace sennit::command {

// The arguments of any of them.
struct Call {
  const void* input;
  void* output;
  size_t count;  // of one block
  sennit_datatype type;
  sennit_op op;
  int root;
  int rank;
  int ranks;
  sennit_comm comm;
  sennit_stream stream;
};

// What an input or an output holds.
enum class Shape { kNothing, kBlock, kBlockOnRoot, kBlockPerRank, kBlockPerRankOnRoot };

constexpr bool is_per_rank(Shape shape) { return shape == Shape::kBlockPerRank || shape == Shape::kBlockPerRankOnRoot; }
constexpr bool is_on_root(Shape shape) { return shape == Shape::kBlockOnRoot || shape == Shape::kBlockPerRankOnRoot; }

// Whose input an output block comes from. Of an input with a block for each rank, a rank receives its own block.
enum class Origin { kAllRanks, kRankOfBlock, kRoot, kPreviousRank };

struct Collective {
  const char* name;
  Shape input;
  Shape output;
  Origin origin;
  bool has_in_place;
  // Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
  double (*bus_factor)(double ranks);
  sennit_status (*run)(const Call&);

  bool moves_data() const { return input != Shape::kNothing; }
  bool reduces() const { return moves_data() && origin == Origin::kAllRanks; }
  bool has_root() const { return is_on_root(input) || is_on_root(output); }
  // The blocks in the larger buffer, whose bytes are a measurement's size.
  size_t blocks(int ranks) const { return is_per_rank(input) || is_per_rank(output) ? ranks : 1; }
};

std::span<const Collective> collectives();

// Also knows the names of nccl-tests' programs. Null if there is none.
const Collective* find_collective(std::string_view name);

}  // namespace sennit::command
