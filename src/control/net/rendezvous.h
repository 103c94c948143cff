// Where ranks on several machines find their root, and how that travels in a unique id.
#pragma once

#include "control/net/root.h"

namespace sennit::net {

struct Rendezvous {
  // Its host's name is looked up anew each time, since that may come to resolve only later.
  std::vector<Place> places() const;
  bool has_busy_root_here() const { return Root::is_in_use(credentials, host); }
  std::string describe() const;
  // Null unless this rank keeps the root.
  std::unique_ptr<Root> open_root(int rank) const;

  Credentials credentials{};
  std::string host{};  // either this or the addresses
  std::vector<IpAddress> addresses{};
  std::vector<uint16_t> ports{};  // the root is on one of them
  enum class Keeper { kMakerOfTheId, kRankZero, kRankZeroOnItsStation } keeper = Keeper::kRankZero;
  // Otherwise all ranks may be on this machine, and then they meet without the network.
  bool is_needed = true;
};

// Where a root listens, in few bytes.
struct Whereabouts {
  static Whereabouts of(const Station& station);
  Rendezvous rendezvous(const Credentials& credentials, Rendezvous::Keeper keeper) const;

  uint64_t socket_space = 0;
  uint16_t port = 0;           // 0 if it could not listen
  uint8_t addresses[78] = {};  // each after its length
};

// The root of a unique id lasts until all ranks have come, or until one in this process has its communicator.
Whereabouts keep_root(const Credentials& credentials);
void dismiss_root(const Credentials& credentials);

// `own` together with SENNIT_SECRET.
std::string with_users_secret(std::string_view own);

}  // namespace sennit::net
