// IP addresses, and this machine's interfaces.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/process.h"

namespace sennit::net {

// Plain bytes. IPv4 is held in its IPv6-mapped form.
struct IpAddress {
  static IpAddress loopback();
  static IpAddress from_v4(const void* four_bytes);
  // Requires AF_INET or AF_INET6.
  static IpAddress of(const sockaddr* socket_address);

  bool is_v4() const;
  std::string text() const;
  auto operator<=>(const IpAddress&) const = default;

  std::array<uint8_t, 16> bytes{};
};

struct Place {
  socklen_t fill(sockaddr_storage& socket_address) const;
  std::string text() const;

  IpAddress address;
  uint16_t port = 0;
};

// One address of an interface. Plain bytes.
struct Interface {
  bool shares_subnet_with(const IpAddress& other) const;

  IpAddress address;
  IpAddress mask;
  uint32_t mbps = 0;  // 1 if the driver does not tell, and 0 for a last resort
  char name[16] = {};
};

// Those that are up and that SENNIT_INTERFACES admits, the most promising first. Loopback is one only if it is named.
std::vector<Interface> usable_interfaces();
// Whether any interface has it.
bool is_own_address(const IpAddress& address);
// Empty if the name does not resolve now.
std::vector<IpAddress> resolve(const std::string& host);
// SENNIT_PORTS, or port 0 for any.
std::vector<uint16_t> allowed_ports();

// How to reach a process. Plain bytes.
struct Contact {
  static Contact of(const Token& station, uint16_t port);
  std::span<const Interface> interfaces() const { return {list, std::min<size_t>(count, std::size(list))}; }
  // From a process with these interfaces, the most promising first.
  std::vector<Place> places(std::span<const Interface> own) const;

  Token station;
  uint64_t socket_space = 0;
  uint32_t port = 0;
  uint32_t count = 0;
  Interface list[16];
};

}  // namespace sennit::net
