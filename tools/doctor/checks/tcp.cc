// The ports and interfaces by which ranks of different machines meet, whatever carries their data.
#include <netinet/in.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/settings.h"
#include "base/text.h"
#include "doctor/checks/checks.h"
#include "report/words.h"

namespace sennit::command::doctor {
namespace {

// Binds as the library does, and returns 0 or an errno. It does not listen, which would take the port from the other
// ranks that are asking.
int try_port(uint16_t port) {
  const int off = 0, on = 1, dual = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const Descriptor probe(dual >= 0 ? dual : socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket");
  if (dual >= 0) setsockopt(probe.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_storage address;
  const socklen_t length = net::Place{dual >= 0 ? net::IpAddress() : net::IpAddress::from_v4(&off), port}.fill(address);
  return bind(probe.get(), reinterpret_cast<sockaddr*>(&address), length) == 0 ? 0 : errno;
}

}  // namespace

Findings check_tcp_ports(const Subject& subject) {
  const std::vector<uint16_t> ports = net::allowed_ports();
  const Context& context = subject.context;
  const bool is_any = ports[0] == 0;
  const std::string range = is_any ? "" : fmt::format(" in {}-{}", ports.front(), ports.back());
  if (context.spans_machines) return {passed("each rank listens on a port" + range)};
  const size_t wanted = context.is_users_job ? context.ranks : std::max<size_t>(subject.gpus().size(), 1);
  size_t free = 0;
  int error = 0;
  for (size_t i = 0; i < ports.size() && free < wanted; ++i) {
    const int result = try_port(ports[i]);
    free += result == 0;
    if (result != 0) error = result;
  }
  const std::string remedy =
      fmt::format("Give {} a range from 1024 up, with a free port for each process of a machine.", kPortsSetting.name);
  if (free == 0) {
    return {problem(fmt::format("no port{} can be had: {}", range, std::generic_category().message(error)), remedy)};
  }
  if (!is_any && free < wanted) {
    return {advice(fmt::format("only {}{} can be had, where {} ranks need one each to join other machines",
                               counted(free, "port"), range, wanted),
                   remedy)};
  }
  return {passed("a port is free" + range)};
}

Findings check_interfaces(const Subject& subject) {
  if (!subject.interfaces_error.empty()) {
    return {from_message(Level::kProblem, subject.interfaces_error, "See `ip addr`.")};
  }
  if (subject.interfaces.empty()) {
    return {advice("only loopback is up, so no other machine can be reached", "Give an interface an address.")};
  }
  std::vector<std::string> names;
  for (const net::Interface& one : subject.interfaces) {
    const std::string speed = one.mbps > 1 ? fmt::format(" ({} Gb/s)", three_digits(one.mbps / 1000.0)) : "";
    const std::string name = text_in(one.name) + speed;
    if (one.mbps > 0 && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.empty()) {
    return {advice("every interface lacks a carrier, or is a container's bridge or a tunnel",
                   fmt::format("Check the cable with `ip link`, and {}.", kInterfacesSetting.name))};
  }
  return {passed(joined(names))};
}

// A virtual interface's speed is invented. sysfs may be another network namespace's, so it must agree with the driver.
double nominal_tcp_gbps(const Subject& subject) {
  if (subject.is_virtual_machine()) return 0;
  uint32_t least = 0;
  for (const net::Interface& one : subject.interfaces) {
    if (one.mbps == 0) continue;
    const std::string folder = "/sys/class/net/" + text_in(one.name);
    if (!subject.sysfs.has(folder + "/device") || subject.sysfs.number(folder + "/speed") != one.mbps) return 0;
    least = least == 0 ? one.mbps : std::min(least, one.mbps);
  }
  return least / 8000.0;
}

}  // namespace sennit::command::doctor
