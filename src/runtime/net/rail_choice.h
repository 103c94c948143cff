// Which pairs of devices or interfaces are worth trying as a link's rails.
#pragma once

#include <span>
#include <vector>

#include "control/net/address.h"
#include "sennit/transport.h"

namespace sennit::net {

// Plain bytes.
struct Offer {
  char transport[32];
  int32_t device;
  int32_t remoteness;
  uint64_t network;
  uint64_t mbps;
  char name[64];
};

struct Pairing {
  std::vector<std::pair<Offer, Offer>> together;     // all that work are used
  std::vector<std::pair<Offer, Offer>> last_resort;  // if none does, the first of these that works
};
// For one transport; neither list is empty. Each side uses only its nearest and fastest devices, since messages take
// the rails in equal turns.
Pairing pair_devices(std::vector<Offer> own, std::vector<Offer> theirs, int first_device);

struct SocketRail {
  IpAddress address;
  std::string route;
};
// `reached_at`, and then each other subnet that joins an unused interface of each side and is as fast.
std::vector<SocketRail> pair_interfaces(std::span<const Interface> own, std::span<const Interface> theirs,
                                        const IpAddress& reached_at);

}  // namespace sennit::net
