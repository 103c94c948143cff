#include "control/net/launched.h"

#include <sodium/utils.h>

#include <charconv>

#include "base/settings.h"
#include "control/net/launcher_channel.h"

namespace sennit::net {

Rendezvous rendezvous_as_set(std::string_view setting, const std::string& job) {
  const size_t colon = setting.rfind(':');
  std::string_view host = setting.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  uint16_t port = 0;
  const char* end = setting.data() + setting.size();
  if (colon == std::string_view::npos || std::from_chars(setting.data() + colon + 1, end, port).ptr != end ||
      port == 0 || host.empty() || (!is_bracketed && host.find(':') != std::string_view::npos)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "{}=\"{}\" is not valid. Give rank 0's host and a free port there, as node0:29400 or [fd00::1]:29400.",
         kRootSetting.name, setting);
  }
  return {Credentials::derive(fmt::format("{} {}", job, port), with_users_secret("")), std::string(host), {}, {port}};
}

Rendezvous rendezvous_on(const std::string& host, const std::string& job, bool is_needed) {
  // Above the ports that Linux hands out by default, and far from those that jobs choose for their stores.
  constexpr uint16_t kFirstPort = 61000, kPorts = 4500, kTries = 8;
  Rendezvous rendezvous{Credentials::derive(job, with_users_secret("")), host, {}, allowed_ports()};
  rendezvous.is_needed = is_needed;
  const bool is_limited = rendezvous.ports[0] != 0;
  const size_t range = is_limited ? rendezvous.ports.size() : kPorts,
               first = is_limited ? rendezvous.ports[0] : kFirstPort;
  rendezvous.ports.clear();
  // Ranks take the ports of a range from its start.
  for (size_t i = 0; i < std::min<size_t>(kTries, range); ++i) {
    rendezvous.ports.push_back(first + (is_limited ? range - 1 - i : (hash_text(job) + i) % range));
  }
  return rendezvous;
}

Rendezvous rendezvous_through_launcher(int rank, double timeout_seconds) {
  struct Announcement {
    Token name, secret;
    Whereabouts root;
  };
  struct Heard {
    std::mutex mutex;
    std::shared_ptr<Station> station;  // rank 0's, which keeps its port for later communicators
    std::optional<Announcement> announcement;
  };
  Heard& heard = per_process<Heard>();
  const std::lock_guard lock(heard.mutex);
  if (!heard.announcement) {
    Announcement announcement{Token::random(), Token::random(), {}};
    if (rank == 0) announcement.root = Whereabouts::of(*(heard.station = Station::shared()));
    auto* bytes = reinterpret_cast<unsigned char*>(&announcement);
    char hex[2 * sizeof announcement + 1];
    const std::string text =
        broadcast_through_launcher(rank, sodium_bin2hex(hex, sizeof hex, bytes, sizeof announcement), timeout_seconds);
    if (text.size() + 1 != sizeof hex ||
        sodium_hex2bin(bytes, sizeof announcement, text.data(), text.size(), nullptr, nullptr, nullptr) != 0) {
      fail(SENNIT_ERROR_MISMATCH, "rank 0 runs another version of Sennit than rank {}. Use one library everywhere.",
           rank);
    }
    heard.announcement = announcement;
  }
  const Announcement& announcement = *heard.announcement;
  return announcement.root.rendezvous(
      Credentials::derive(bytes_of(announcement.name), with_users_secret(bytes_of(announcement.secret))),
      Rendezvous::Keeper::kRankZeroOnItsStation);
}

std::string first_host_of(std::string_view node_list) {
  std::string host;
  for (size_t at = 0; at < node_list.size() && node_list[at] != ','; ++at) {
    if (node_list[at] != '[') {
      host += node_list[at];
      continue;
    }
    host += node_list.substr(at + 1, node_list.find_first_of("-,]", at) - at - 1);
    at = std::min(node_list.find(']', at), node_list.size());
  }
  return host;
}

}  // namespace sennit::net
