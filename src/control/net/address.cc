#include "control/net/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/settings.h"

namespace sennit::net {
namespace {

constexpr size_t kV4Offset = 12;

template <class Visit>
void for_each_address(const Visit& visit) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) fail_system("list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if (family == AF_INET || family == AF_INET6) visit(*entry, IpAddress::of(entry->ifa_addr));
  }
}

// Asked of the driver, since sysfs may show another network namespace.
uint32_t mbps_of(const Descriptor& any_socket, const char* interface) {
  ethtool_cmd command{};
  command.cmd = ETHTOOL_GSET;
  ifreq request{};
  store_text(request.ifr_name, interface);
  request.ifr_data = reinterpret_cast<char*>(&command);
  if (ioctl(any_socket.get(), SIOCETHTOOL, &request) != 0) return 0;
  const uint32_t speed = ethtool_cmd_speed(&command);
  return speed == static_cast<uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

// Such an address means nothing without its interface.
bool is_v6_link_local(const IpAddress& address) { return address.bytes[0] == 0xfe && address.bytes[1] >> 6 == 2; }

// Bridges and tunnels claim any speed, and seldom lead to a peer.
bool is_for_containers(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"docker", "br-", "virbr", "cni", "flannel", "cali", "tun"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

IpAddress IpAddress::from_v4(const void* four_bytes) {
  IpAddress address;
  address.bytes[10] = address.bytes[11] = 0xff;
  std::memcpy(&address.bytes[kV4Offset], four_bytes, 4);
  return address;
}

IpAddress IpAddress::loopback() {
  const uint8_t bytes[] = {127, 0, 0, 1};
  return from_v4(bytes);
}

IpAddress IpAddress::of(const sockaddr* socket_address) {
  if (socket_address->sa_family == AF_INET) {
    return from_v4(&reinterpret_cast<const sockaddr_in*>(socket_address)->sin_addr);
  }
  IpAddress address;
  std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(socket_address)->sin6_addr, 16);
  return address;
}

bool IpAddress::is_v4() const { return *this == from_v4(&bytes[kV4Offset]); }

std::string IpAddress::text() const {
  char text[INET6_ADDRSTRLEN] = {};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? kV4Offset : 0], text, sizeof text);
  return text;
}

socklen_t Place::fill(sockaddr_storage& socket_address) const {
  socket_address = {};
  if (address.is_v4()) {
    sockaddr_in v4{AF_INET, htons(port), {}, {}};
    std::memcpy(&v4.sin_addr, &address.bytes[kV4Offset], 4);
    std::memcpy(&socket_address, &v4, sizeof v4);
    return sizeof v4;
  }
  sockaddr_in6 v6{AF_INET6, htons(port), 0, {}, 0};
  std::memcpy(&v6.sin6_addr, address.bytes.data(), 16);
  std::memcpy(&socket_address, &v6, sizeof v6);
  return sizeof v6;
}

std::string Place::text() const {
  return address.is_v4() ? fmt::format("{}:{}", address.text(), port) : fmt::format("[{}]:{}", address.text(), port);
}

bool Interface::shares_subnet_with(const IpAddress& other) const {
  for (size_t i = 0; i < mask.bytes.size(); ++i) {
    if (((address.bytes[i] ^ other.bytes[i]) & mask.bytes[i]) != 0) return false;
  }
  return address.is_v4() == other.is_v4();
}

std::vector<Interface> usable_interfaces() {
  const Descriptor any_socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket");
  const NameFilter filter(kInterfacesSetting);
  const std::string version = choice_name(kIpVersionSetting, read_choice(kIpVersionSetting));
  std::vector<Interface> found;
  for_each_address([&](const ifaddrs& entry, const IpAddress& address) {
    const bool is_wanted =
        (entry.ifa_flags & IFF_LOOPBACK) != 0 ? filter.names(entry.ifa_name) : filter.admits(entry.ifa_name);
    if (!is_wanted || (entry.ifa_flags & IFF_UP) == 0 || is_v6_link_local(address)) return;
    if (version == (address.is_v4() ? "6" : "4")) return;
    Interface& added = found.emplace_back();
    added.address = address;
    added.mask = entry.ifa_netmask != nullptr ? IpAddress::of(entry.ifa_netmask) : address;
    added.mbps = is_for_containers(entry.ifa_name) || (entry.ifa_flags & IFF_RUNNING) == 0
                     ? 0
                     : std::max(1U, mbps_of(any_socket, entry.ifa_name));
    store_text(added.name, entry.ifa_name);
  });
  if (found.empty() && variable(kInterfacesSetting.name) != nullptr) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}=\"{}\" admits no interface that is up and has an address. See `ip addr`.",
         kInterfacesSetting.name, variable(kInterfacesSetting.name));
  }
  std::ranges::stable_sort(found, std::greater(), [](auto& one) { return std::pair(one.mbps, one.address.is_v4()); });
  return found;
}

bool is_own_address(const IpAddress& address) {
  bool is_own = address.is_v4() && address.bytes[kV4Offset] == 127;
  for_each_address([&](const ifaddrs&, const IpAddress& own) { is_own |= own == address; });
  return is_own;
}

std::vector<IpAddress> resolve(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<IpAddress> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(IpAddress::of(entry->ai_addr));
  }
  return addresses;
}

std::vector<uint16_t> allowed_ports() {
  const char* text = variable(kPortsSetting.name);
  if (text == nullptr) return {0};
  const char* end = text + std::strlen(text);
  uint16_t first = 0;
  std::from_chars_result parsed = std::from_chars(text, end, first);
  uint16_t last = first;
  if (parsed.ec == std::errc() && *parsed.ptr == '-') parsed = std::from_chars(parsed.ptr + 1, end, last);
  if (parsed.ec != std::errc() || parsed.ptr != end || first == 0 || last < first) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}=\"{}\" is not valid. Give a range of ports, such as 50000-50099.",
         kPortsSetting.name, text);
  }
  std::vector<uint16_t> ports(last - first + 1);
  std::iota(ports.begin(), ports.end(), first);
  return ports;
}

Contact Contact::of(const Token& station, uint16_t port) {
  Contact contact{station, socket_space_id(), port, 0, {}};
  for (const Interface& interface : usable_interfaces()) {
    if (contact.count < std::size(contact.list)) contact.list[contact.count++] = interface;
  }
  return contact;
}

std::vector<Place> Contact::places(std::span<const Interface> own) const {
  const auto number = static_cast<uint16_t>(port);
  if (socket_space == socket_space_id()) return {{IpAddress::loopback(), number}};
  std::vector<Interface> theirs(interfaces().begin(), interfaces().end());
  // As a container bridge has on every machine. It would lead back here.
  std::erase_if(theirs,
                [&](const Interface& one) { return std::ranges::count(own, one.address, &Interface::address); });
  const auto promise = [&](const Interface& one) {
    const auto near = std::ranges::find_if(own, [&](auto& mine) { return mine.shares_subnet_with(one.address); });
    return near != own.end() ? std::pair(std::min(near->mbps, one.mbps), true) : std::pair(one.mbps / 2, false);
  };
  std::ranges::stable_sort(theirs, std::greater(), promise);
  std::vector<Place> places;
  places.reserve(theirs.size());
  for (const Interface& one : theirs) places.push_back({one.address, number});
  return places;
}

}  // namespace sennit::net
