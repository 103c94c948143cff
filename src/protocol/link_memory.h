// The memory that the two ends of a host link share. All zeros is a fresh link, so connecting needs no handshake.
//
// Every message, whatever its protocol, starts with the next cell of its direction's ring. So messages stay in order,
// the sender chooses the protocol, and the receiver sees the signature before it touches any data.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "protocol/operand.h"

namespace sennit {

enum class Protocol : uint8_t { kPacket, kStaged, kDirect };
inline constexpr const char* kProtocolNames[] = {"packet", "staged", "direct"};

inline constexpr size_t kCacheLine = 64;
// Prefetchers fetch lines in pairs, so words with different writers stay this far apart.
inline constexpr size_t kLinePair = 2 * kCacheLine;

inline constexpr size_t kCellBytes = kCacheLine - sizeof(uint64_t);
inline constexpr uint32_t kCellCount = 64;
inline constexpr size_t kMaxPacketBytes = kCellCount / kLinkDepth * kCellBytes;
inline constexpr int kSlotCount = 2 * kLinkDepth;

enum class MessageKind : uint8_t {
  kPacket,  // the data is in this cell and the following ones
  kStaged,  // the cell holds a StagedNote
  kShared,  // the cell holds the Address of a slot in the sender's outbox
  kLoan,    // the cell holds a LoanNote
  kPlaced,  // the answer to a loan, already written where its note asked
};

// The sender stores `header` with release after the payload and any data that it names; the receiver loads it with
// acquire. Bit 0 flips with each lap of the ring, bits 1 to 3 are the kind, and the rest is the signature.
struct alignas(kCacheLine) Cell {
  std::atomic<uint64_t> header;
  std::byte payload[kCellBytes];
};
inline constexpr int kSignatureShift = 4;

// What a receiver has finished with. It stores this with release after its last read; the sender loads it with acquire.
struct alignas(8) Receipt {
  uint16_t cells;   // consumed so far, wrapping
  uint16_t slots;   // handed to the sender so far, wrapping
  uint32_t handed;  // the numbers of the latest four, a byte each, newest lowest
};
static_assert(kLinkDepth <= 4 && std::atomic<Receipt>::is_always_lock_free);

struct StagedNote {
  uint64_t slot;
  // The sender's receipt for the opposite direction, which saves fetching it, and its count of cells unwrapped.
  Receipt receipt;
  uint64_t cells_consumed;
};

// A place in the sender's memory.
struct Address {
  enum Base : uint64_t { kNowhere, kSegment, kWindows, kProcess } base = kNowhere;
  uint64_t offset = 0;
};

struct LoanNote {
  Address data;
  Address answer;
};

struct Direction {
  Cell cells[kCellCount];
  alignas(kLinePair) std::atomic<Receipt> receipt;
};

// kSlotCount slots follow.
struct LinkMemory {
  Direction from[2];  // the lower rank, the higher rank
};

}  // namespace sennit
