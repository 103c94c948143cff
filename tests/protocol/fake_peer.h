// A peer with no memory to lend, which counts its wake-ups.
#pragma once

#include <cerrno>

#include "protocol/peer.h"

namespace sennit {

struct FakePeer final : Peer {
  FakePeer() { asleep = &sleeping; }
  int reserve(std::byte*, size_t) override { return 0; }
  std::byte* map(const Address&) override { return nullptr; }
  int read(const Address&, std::byte*, size_t) override { return ENOSYS; }
  void wake() override { ++wakes; }

  std::atomic<uint32_t> sleeping{0};
  int wakes = 0;
};

}  // namespace sennit
