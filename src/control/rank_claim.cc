#include "control/rank_claim.h"

#include <map>
#include <mutex>

#include "base/text.h"
#include "control/socket.h"

namespace sennit {
namespace {

std::string socket_name(const Ticket& ticket, int rank) {
  return fmt::format("sennit-rank-{}-{}", ticket.name.hex(), rank);
}

struct ReusableClaims {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const Descriptor>> by_name;
};

}  // namespace

RankClaim try_claim(const Ticket& ticket, int rank, bool reusable) {
  const std::string name = socket_name(ticket, rank);
  ReusableClaims& held = per_process<ReusableClaims>();
  const std::lock_guard lock(held.mutex);
  if (RankClaim own = reusable ? held.by_name[name].lock() : nullptr) return own;
  Descriptor listener = try_listen(name);
  if (!listener) return nullptr;
  RankClaim claim = std::make_shared<const Descriptor>(std::move(listener));
  if (reusable) held.by_name[name] = claim;
  return claim;
}

std::optional<int> find_claimant(const Ticket& ticket, int rank) {
  const Descriptor holder = try_connect(socket_name(ticket, rank));
  return holder ? std::optional(peer_pid(holder)) : std::nullopt;
}

}  // namespace sennit
