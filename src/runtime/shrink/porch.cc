#include "runtime/shrink/porch.h"

#include "control/socket.h"
#include "runtime/net/network.h"

namespace sennit {
namespace {

std::string porch_name(const Communicator& comm, int leader) {
  return fmt::format("sennit-shrink-{}-{}", comm.identity.name.hex(), leader);
}

net::Credentials porch_credentials(const Communicator& comm) {
  return net::Credentials::derive("shrink " + comm.identity.name.hex(), net::bytes_of(comm.network->credentials().key));
}

}  // namespace

Descriptor Porch::call_on(const Communicator& comm, int leader) {
  constexpr double kSecondsToAnswer = 0.3;
  if (comm.network == nullptr) return try_connect(porch_name(comm, leader));
  const net::Claim claim{.from = comm.rank, .to = leader, .errand = net::Errand::kMuster};
  return comm.network->call_on(leader, porch_credentials(comm), claim, kSecondsToAnswer).socket;
}

Porch::Porch(const Communicator& comm) {
  if (comm.network == nullptr) {
    listener_ = try_listen(porch_name(comm, comm.rank));
    if (!listener_)
      fail(SENNIT_ERROR_SYSTEM, "another process holds the socket {}. End it.", porch_name(comm, comm.rank));
    return;
  }
  const auto adopt = [this](Descriptor socket) {
    const std::lock_guard lock(mutex_);
    callers_.push_back(std::move(socket));
    has_callers_.ring();
  };
  door_.emplace(comm.network->station(), porch_credentials(comm), comm.rank,
                [adopt](const net::Claim&, std::string_view) {
                  return net::Reply{"", adopt};
                });
}

std::vector<Descriptor> Porch::take_callers() {
  const std::lock_guard lock(mutex_);
  has_callers_.silence();
  while (Descriptor caller = listener_ ? try_accept(listener_) : Descriptor()) callers_.push_back(std::move(caller));
  return std::exchange(callers_, {});
}

}  // namespace sennit
