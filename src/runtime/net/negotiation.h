// How the two ends of a link find the best transport and rails that really work between them. The caller leads: it
// names a rail, both ends connect it and test it with data, and it goes on to the next.
#pragma once

#include "control/net/dial.h"
#include "transport/net/wire.h"

namespace sennit::net {

// The less, the better a device suits a link.
using Remoteness = std::function<int(const sennit_transport_device&)>;

struct Terms {
  int rank;
  int peer;
  std::span<const Transport* const> transports;
  Remoteness remoteness;  // may be empty
  size_t trial_bytes;     // that the link will register
  Patience patience;
};

struct Agreement {
  Rails rails;
  std::string passed_over;  // the better transports, and why not
};

struct Lead {
  const Contact& contact;  // the peer's
  IpAddress reached_at;
  int first_device;  // among those that are equally good, so that a machine's ranks spread over them
  std::function<Dialled(const IpAddress&, double seconds_to_reach)> dial_rail;
};

// Both throw if nothing works.
Agreement lead_negotiation(Descriptor socket, const Terms& terms, const Lead& lead);
// `take_rail` gives the socket that the leader has just dialled, or an empty one while that is on its way.
Agreement follow_negotiation(Descriptor socket, const Terms& terms, const std::function<Descriptor()>& take_rail);

}  // namespace sennit::net
