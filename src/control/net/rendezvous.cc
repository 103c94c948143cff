#include "control/net/rendezvous.h"

#include <algorithm>

#include "base/log.h"
#include "base/settings.h"

namespace sennit::net {
namespace {

struct KeptRoots {
  std::mutex mutex;
  std::map<Token, Root> roots;
};

}  // namespace

std::vector<Place> Rendezvous::places() const {
  std::vector<IpAddress> candidates = host.empty() ? addresses : resolve(host);
  if (has_busy_root_here()) candidates.insert(candidates.begin(), IpAddress::loopback());
  std::vector<Place> all;
  for (const uint16_t port : ports) {
    for (const IpAddress& address : candidates) all.push_back({address, port});
  }
  return all;
}

std::string Rendezvous::describe() const {
  if (keeper == Keeper::kMakerOfTheId) return "the process that made the unique id";
  return host.empty() ? "rank 0" : "rank 0 at " + host;
}

std::unique_ptr<Root> Rendezvous::open_root(int rank) const {
  if (rank != 0 || keeper == Keeper::kMakerOfTheId) return nullptr;
  try {
    return std::make_unique<Root>(keeper == Keeper::kRankZero ? std::make_shared<Station>(ports) : Station::shared(),
                                  credentials, host);
  } catch (const Error& error) {
    if (is_needed) throw;
    log(LogLevel::kWarn, "ranks on other machines cannot join: {}", error.what());
    return nullptr;
  }
}

Whereabouts Whereabouts::of(const Station& station) {
  Whereabouts whereabouts{socket_space_id(), station.port()};
  size_t used = 0;
  for (const Interface& interface : usable_interfaces()) {
    const uint8_t length = interface.address.is_v4() ? 4 : 16;
    if (used + 1 + length > sizeof whereabouts.addresses) continue;
    whereabouts.addresses[used] = length;
    std::memcpy(&whereabouts.addresses[used + 1], interface.address.bytes.end() - length, length);
    used += 1 + length;
  }
  return whereabouts;
}

Rendezvous Whereabouts::rendezvous(const Credentials& credentials, Rendezvous::Keeper keeper) const {
  const bool is_here = socket_space == socket_space_id();
  if (port == 0 && !is_here) {
    fail(SENNIT_ERROR_SYSTEM,
         "the unique id was made on another machine, by a process that could not listen on a port. Run that one with "
         "SENNIT_LOG=info to see why.");
  }
  Rendezvous found{credentials, "", {}, {port}, keeper, !is_here || keeper != Rendezvous::Keeper::kMakerOfTheId};
  if (is_here) {
    found.addresses = {IpAddress::loopback()};
    return found;
  }
  for (size_t at = 0; at < sizeof addresses; at += 1 + addresses[at]) {
    if ((addresses[at] != 4 && addresses[at] != 16) || at + 1 + addresses[at] > sizeof addresses) break;
    IpAddress address = IpAddress::from_v4(&addresses[at + 1]);
    if (addresses[at] == 16) std::memcpy(address.bytes.data(), &addresses[at + 1], 16);
    if (!is_own_address(address)) found.addresses.push_back(address);
  }
  return found;
}

Whereabouts keep_root(const Credentials& credentials) {
  try {
    const std::shared_ptr<Station> station = Station::shared();
    const Whereabouts whereabouts = Whereabouts::of(*station);
    KeptRoots& kept = per_process<KeptRoots>();
    const std::lock_guard lock(kept.mutex);
    std::erase_if(kept.roots, [](const auto& entry) { return entry.second.has_seen_all(); });
    kept.roots.try_emplace(credentials.job, station, credentials, "");
    return whereabouts;
  } catch (const Error& error) {
    if (error.status() != SENNIT_ERROR_SYSTEM) throw;
    log(LogLevel::kInfo, "this unique id serves only ranks on this machine: {}", error.what());
    return {socket_space_id()};
  }
}

void dismiss_root(const Credentials& credentials) {
  KeptRoots& kept = per_process<KeptRoots>();
  const std::lock_guard lock(kept.mutex);
  kept.roots.erase(credentials.job);
}

std::string with_users_secret(std::string_view own) {
  const char* users = variable(kSecretSetting.name);
  return std::string(own) + (users != nullptr ? users : "");
}

}  // namespace sennit::net
