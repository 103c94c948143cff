// What a link needs from its transport.
#pragma once

#include "protocol/link_memory.h"

namespace sennit {

// Calls that return an int return 0 or an errno.
class Peer {
 public:
  virtual ~Peer() = default;
  // Backs part of the link's memory before its first write.
  virtual int reserve(std::byte* start, size_t bytes) = 0;
  // An address of the peer's as this process sees it, or null if only read() reaches it.
  virtual std::byte* map(const Address& address) = 0;
  virtual int read(const Address& address, std::byte* into, size_t bytes) = 0;
  virtual void wake() = 0;

  int rank = 0;
  bool shares_process = false;
  const std::atomic<uint32_t>* asleep = nullptr;  // non-zero while the peer wants wake()
};

// `reserved` is how much of the slot is backed already.
inline int reserve_once(Peer& peer, std::byte* slot, size_t bytes, uint32_t& reserved) {
  if (bytes <= reserved) return 0;
  reserved = static_cast<uint32_t>(bytes);
  return peer.reserve(slot, bytes);
}

}  // namespace sennit
