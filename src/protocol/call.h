// What all ranks must agree on about a call, and the signature that checks it.
#pragma once

#include <cstdint>

#include "protocol/element.h"

namespace sennit {

// An uneven form is its collective with `CallShape::uneven` set.
enum class Collective : uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kBroadcast,
  kReduce,
  kAllToAll,
  kGather,
  kScatter,
  kBarrier,
  kSend,
  kRecv,
};
inline constexpr int kCollectiveCount = 11;
inline constexpr const char* kCollectiveNames[kCollectiveCount] = {
    "all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all",
    "gather",     "scatter",    "barrier",        "send",      "recv"};

constexpr const char* name_of(Collective c) { return kCollectiveNames[static_cast<int>(c)]; }
constexpr bool is_point_to_point(Collective c) { return c == Collective::kSend || c == Collective::kRecv; }
constexpr bool reduces(Collective c) {
  return c == Collective::kAllReduce || c == Collective::kReduceScatter || c == Collective::kReduce;
}
constexpr bool has_root(Collective c) {
  return c == Collective::kBroadcast || c == Collective::kReduce || c == Collective::kGather ||
         c == Collective::kScatter;
}

// Set-up runs all-gathers of its own, which must not match the caller's.
enum class Purpose : uint8_t { kCaller, kSplit, kRegister, kAttach, kGrow };
inline constexpr const char* kPurposeNames[] = {"", "comm_split", "window_register", "comm_attach_cuda", "comm_grow"};
constexpr const char* name_of(Purpose purpose) { return kPurposeNames[static_cast<int>(purpose)]; }

// Equal on all ranks of a correct program. Collectives that only copy sign bytes, and leave type and op at defaults.
struct CallShape {
  Collective collective{};
  bool uneven = false;
  Type type = Type::kUint8;
  Op op = Op::kSum;
  int32_t root = 0;  // the peer, for a send or a receive
  // The call's count in bytes. Uneven forms: a hash of the counts where all ranks know them, else 0.
  uint64_t bytes = 0;
  Purpose purpose = Purpose::kCaller;
  bool on_gpu = false;

  // Everything but `bytes`, as one word.
  constexpr uint64_t kind() const {
    return static_cast<uint64_t>(collective) | static_cast<uint64_t>(uneven) << 8 |
           static_cast<uint64_t>(purpose) << 9 | static_cast<uint64_t>(on_gpu) << 12 |
           static_cast<uint64_t>(type) << 16 | static_cast<uint64_t>(op) << 24 | static_cast<uint64_t>(root) << 32;
  }
  static constexpr CallShape from_kind(uint64_t kind, uint64_t bytes) {
    return {static_cast<Collective>(kind & 0xff), (kind >> 8 & 1) != 0,
            static_cast<Type>(kind >> 16 & 0xff), static_cast<Op>(kind >> 24 & 0xff),
            static_cast<int32_t>(kind >> 32),     bytes,
            static_cast<Purpose>(kind >> 9 & 7),  (kind >> 12 & 1) != 0};
  }
  bool operator==(const CallShape&) const = default;
};

// Whether no rank can finish it before all have made it.
constexpr bool needs_all_ranks(const CallShape& shape) {
  return !has_root(shape.collective) && !is_point_to_point(shape.collective) &&
         (shape.bytes != 0 || shape.uneven || shape.collective == Collective::kBarrier);
}

// One-to-one, and every input bit reaches the low bits.
constexpr uint64_t scramble(uint64_t value, uint64_t odd_factor = 0x9e3779b97f4a7c15) {
  value = (value ^ value >> 32) * odd_factor;
  return value ^ value >> 29;
}

// A message carries this plus the whole length of the blocks that it is part of, so the two ends also check the
// counts that only they know. Sends and receives have no sequence number, and sign the length alone.
constexpr uint64_t signature_of(uint64_t sequence, const CallShape& shape) {
  return scramble(sequence) + scramble(shape.kind(), 0xc2b2ae3d27d4eb4f) + scramble(shape.bytes, 0xd6e8feb86659fd93);
}

// What a caller's tag adds to that: nothing for 0.
constexpr uint64_t signature_of_tag(uint64_t tag) { return scramble(tag, 0xff51afd7ed558ccd); }

}  // namespace sennit
