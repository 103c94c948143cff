// The kernels' parameters.
#pragma once

#include "protocol/binding.h"
#include "protocol/gpu/program.h"
#include "protocol/gpu/rank_state.h"

namespace sennit::gpu {

inline constexpr uint32_t kWarpThreads = 32;
inline constexpr uint32_t kMostThreads = 512;
// The executor gives two warps to its links, and the rest move data.
inline constexpr uint32_t kMostMovers = kMostThreads - 2 * kWarpThreads;
// A mover has this many vectors in flight.
inline constexpr uint32_t kBatch = 8;
inline constexpr uint32_t kMostSeatsInBlock = 256;

// One call of one rank. Chunk k of every block belongs to stripe k % stripes, which has channels of its own, and a task
// is one lane of one stripe. A chain has a seat for each task of its widest call, and blocks take the seats in turn.
struct Work {
  RankState* state;
  Buffer input;  // a `table` is an offset in the launch's list
  Buffer output;
  uint64_t signature;
  uint64_t scalar;
  uint64_t packet_up_to;  // bytes in the whole blocks of a message
  Program program;
  Tag tag;
  uint32_t chunk_bytes;
  uint32_t first_seat;  // these two are the chain's
  uint32_t end_seat;
  uint32_t tasks_before;  // in the chain's earlier calls
  uint32_t chain_tasks;
  uint16_t tasks;
  uint8_t stripes;
  uint8_t first_channel;
  uint8_t chain;
  uint8_t divisor;
  uint8_t element_bytes;
  Type type;
  Op op;
  bool scalar_on_device;
  bool in_place;
  bool may_lend;
};

struct WorkList {
  static constexpr size_t kInlineBytes = 4080;

  const std::byte* elsewhere;  // a longer list, in pinned host memory
  uint32_t seats;
  alignas(8) std::byte bytes[kInlineBytes];  // each chain's calls in order, then their tables
};

// A sum or an average in one chunk a stripe, sent as packets. Blocks are stripes along x and ranks along y.
struct SmallAllReduce {
  static constexpr int kMostRanks = kBatch;

  Layout layout;
  uint64_t signature;
  Tag tag;
  uint32_t size;
  uint32_t divisor;
  uint32_t bytes;
  uint32_t block_bytes;
  uint32_t chunk_bytes;
  struct Member {
    RankState* state;
    uint64_t input;
    uint64_t output;
    uint32_t rank;
  } members[kMostRanks];
};

// Copies one vector.
struct ProbeCopy {
  uint64_t from;
  uint64_t to;
};

enum class Kernel : uint8_t {
  kExecutor,
  kProbe,
  kOneShotFloat32,
  kOneShotFloat16,
  kOneShotBfloat16,
  kTwoShotFloat32,
  kTwoShotFloat16,
  kTwoShotBfloat16,
};
inline constexpr int kKernelCount = 8;

}  // namespace sennit::gpu
