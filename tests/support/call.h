// A call as plain data, the same on all ranks. From it each rank can work out every rank's buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "sennit/sennit.h"
#include "support/random.h"

namespace sennit::test {

enum Collective {
  kAllReduce,
  kReduce,
  kBroadcast,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kGather,
  kScatter,
  kAllGatherV,
  kReduceScatterV,
  kAllToAllV,
  kGatherV,
  kScatterV,
  kBarrier,
  kExchange,  // an uneven all-to-all, as a group of sends and receives
  kRelay,     // one send from the root to the next rank, in no group of its own
};
inline constexpr Collective kCollectives[] = {
    kAllReduce,  kReduce,         kBroadcast, kAllGather, kReduceScatter, kAllToAll, kGather,   kScatter,
    kAllGatherV, kReduceScatterV, kAllToAllV, kGatherV,   kScatterV,      kBarrier,  kExchange, kRelay};
inline constexpr Collective kMainCollectives[] = {kAllReduce, kReduce, kBroadcast, kAllGather, kReduceScatter};
inline constexpr Collective kReductions[] = {kAllReduce, kReduce, kReduceScatter, kReduceScatterV};

inline constexpr sennit_datatype kTypes[] = {SENNIT_INT8,        SENNIT_UINT8,      SENNIT_INT16,   SENNIT_UINT16,
                                             SENNIT_INT32,       SENNIT_UINT32,     SENNIT_INT64,   SENNIT_UINT64,
                                             SENNIT_FLOAT16,     SENNIT_BFLOAT16,   SENNIT_FLOAT32, SENNIT_FLOAT64,
                                             SENNIT_FLOAT8_E4M3, SENNIT_FLOAT8_E5M2};
inline constexpr sennit_datatype kFloatTypes[] = {SENNIT_FLOAT16, SENNIT_BFLOAT16,    SENNIT_FLOAT32,
                                                  SENNIT_FLOAT64, SENNIT_FLOAT8_E4M3, SENNIT_FLOAT8_E5M2};

// Stands for a pre-multiplied sum with a different scalar on each rank.
inline constexpr sennit_op kPremulSum = -1;
inline constexpr sennit_op kFloatOps[] = {SENNIT_SUM, SENNIT_PROD, SENNIT_MAX, SENNIT_MIN, SENNIT_AVG, kPremulSum};
inline constexpr sennit_op kOps[] = {SENNIT_SUM, SENNIT_PROD, SENNIT_MAX, SENNIT_MIN, SENNIT_AVG,
                                     kPremulSum, SENNIT_BAND, SENNIT_BOR, SENNIT_BXOR};

inline constexpr const char* kAlgorithms[] = {"one_shot", "two_shot", "ring", "tree", "halving_doubling"};
inline constexpr const char* kProtocols[] = {"packet", "staged", "direct"};

// What a reduction of floats is given. Integers, and collectives that only copy, get random bits.
enum class Values {
  kExact,    // nothing rounds, so every order gives one result
  kSpecial,  // NaNs, infinities, zeros and ones; again every order gives one result
  kRounded,  // order and rounding both show
  kExtreme,  // as kRounded, among subnormals and next to overflow
};

// A set of ranks, one bit each.
using RankSet = uint64_t;
inline constexpr RankSet kNoRank = 0;
inline constexpr RankSet kEveryRank = ~RankSet{0};
inline constexpr RankSet kOddRanks = 0xaaaaaaaaaaaaaaaa;
inline bool contains(RankSet set, int rank) { return (set >> rank & 1) != 0; }

struct Call {
  Collective collective = kAllReduce;
  size_t count = 1;  // of a block; in the uneven forms, of the largest possible block
  sennit_datatype type = SENNIT_FLOAT32;
  sennit_op op = SENNIT_SUM;
  int root = 0;
  Values values = Values::kExact;
  RankSet in_place = kNoRank;
  RankSet registered_input = kNoRank;
  RankSet registered_output = kNoRank;  // also decides for a buffer that is both
  uint64_t seed = 0;                    // for the data, the alignment, and the uneven forms' blocks
};

bool reduces(Collective collective);
bool is_uneven(Collective collective);
bool accepts(sennit_datatype type, sennit_op op);

// A call with blocks of `bytes`, rounded up to whole elements, and everything else left to chance.
Call random_call(Random& random, Collective collective, size_t bytes, int ranks);
std::string describe(const Call& call);

}  // namespace sennit::test
