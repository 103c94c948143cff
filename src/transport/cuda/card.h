// What a rank tells the others of its GPU, in the communicator's shared memory. All zeros: it has none yet. Two ranks
// connect through their cards alone, so that a send needs nobody but its receiver.
#pragma once

#include <atomic>

#include "base/process.h"
#include "protocol/gpu/driver.h"

namespace sennit::gpu {

// How far a rank has got with one peer. It only rises.
enum class Stage : uint8_t {
  kUntouched,
  kOpening,      // it may be using the peer's memory from now on
  kProbed,       // it has read the peer's probe, and written to it
  kReaches,      // and the peer's write has arrived too
  kCannotReach,  // so both turn to host memory
  kOffersHost,
  kMappedHost,
};

// Only its rank writes it. `is_present` publishes the plain fields, and Stage::kOffersHost the ticket.
struct alignas(128) Card {
  bool is_beside(const Card& other) const { return process == other.process && gpu == other.gpu; }
  bool is_local_to(const Card& other) const { return is_beside(other) && allows_p2p && other.allows_p2p; }

  std::atomic<bool> is_present;
  std::atomic<bool> is_withdrawn;  // its memory may go, once no peer is using it
  std::atomic<bool> has_let_go;    // of its peers' memory
  std::atomic<Stage> stage[kMostRanks];
  // One more than the id of the stream of all its launches, if they held no other rank; kManyStreams otherwise.
  std::atomic<uint64_t> sole_stream;
  static constexpr uint64_t kManyStreams = ~uint64_t{0};

  Token process;
  Uuid gpu;
  int32_t device;  // means nothing in another process
  uint32_t resident_blocks;
  uint32_t most_blocks;  // these three: its settings
  uint32_t memory_mib;
  bool allows_p2p;
  bool has_handle;
  IpcHandle handle;
  uint64_t regions;
  Token host_ticket[2];
  alignas(8) std::byte site[1024];  // what it sees around its GPU
};

// The room that a communicator's cards take.
constexpr size_t cards_bytes(int ranks) { return ranks <= kMostRanks ? ranks * sizeof(Card) : 0; }

}  // namespace sennit::gpu
