#include "runtime/net/rail_choice.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace sennit::net {
namespace {

constexpr size_t kMostLastResorts = 4;

// Puts the best first, and returns how many are as good.
size_t rank_offers(std::vector<Offer>& offers) {
  const auto merit = [](const Offer& offer) { return std::pair(-offer.remoteness, offer.mbps); };
  std::ranges::stable_sort(offers, std::greater(), merit);
  return std::ranges::count(offers, merit(offers[0]), merit);
}

}  // namespace

Pairing pair_devices(std::vector<Offer> own, std::vector<Offer> theirs, int first_device) {
  const size_t own_best = rank_offers(own), their_best = rank_offers(theirs);
  Pairing pairing;
  std::set<std::pair<size_t, size_t>> listed;
  std::vector<bool> is_taken(their_best);
  for (size_t turn = 0; turn < own_best; ++turn) {
    const size_t mine = (first_device + turn) % own_best;
    // Routed fabrics give each port a subnet of its own. Then equal numbers are taken to share a rail.
    const bool has_match = std::ranges::count(theirs, own[mine].network, &Offer::network) != 0;
    for (size_t step = 0; step < (has_match ? their_best : 1); ++step) {
      const size_t other = (mine + step) % their_best;
      if (is_taken[other] || (has_match && theirs[other].network != own[mine].network)) continue;
      is_taken[other] = true;
      listed.emplace(mine, other);
      pairing.together.emplace_back(own[mine], theirs[other]);
      break;
    }
  }
  for (const bool is_matched : {true, false}) {
    for (size_t mine = 0; mine < own.size(); ++mine) {
      for (size_t other = 0; other < theirs.size() && pairing.last_resort.size() < kMostLastResorts; ++other) {
        if ((own[mine].network == theirs[other].network) != is_matched || !listed.emplace(mine, other).second) continue;
        pairing.last_resort.emplace_back(own[mine], theirs[other]);
      }
    }
  }
  return pairing;
}

std::vector<SocketRail> pair_interfaces(std::span<const Interface> own, std::span<const Interface> theirs,
                                        const IpAddress& reached_at) {
  const auto facing = [&](const IpAddress& address) {
    return std::ranges::find_if(
        own, [&](auto& mine) { return mine.address != address && mine.shares_subnet_with(address); });
  };
  const auto first = std::ranges::find(theirs, reached_at, &Interface::address);
  if (first == theirs.end() || facing(reached_at) == own.end()) return {{reached_at, "to " + reached_at.text()}};
  const uint32_t mbps = std::min(first->mbps, facing(reached_at)->mbps);
  std::vector<SocketRail> rails;
  std::set<std::string> own_used, their_used;
  const auto consider = [&](const Interface& other) {
    const auto mine = facing(other.address);
    if (mine == own.end() || std::min(mine->mbps, other.mbps) != mbps) return;
    if (their_used.contains(text_in(other.name)) || !own_used.insert(mine->name).second) return;
    their_used.insert(text_in(other.name));
    rails.push_back({other.address, fmt::format("{} to {}", &mine->name[0], other.address.text())});
  };
  consider(*first);
  std::ranges::for_each(theirs, consider);
  return rails;
}

}  // namespace sennit::net
