// Where survivors call on their leader: at its station if the communicator spans machines, and else at a Unix socket.
#pragma once

#include "control/net/station.h"
#include "runtime/communicator.h"

namespace sennit {

class Porch {
 public:
  // Empty if that rank's porch is not open, or does not answer soon.
  static Descriptor call_on(const Communicator& comm, int leader);
  // Opens this rank's.
  explicit Porch(const Communicator& comm);

  pollfd watch() const { return door_ ? has_callers_.watch() : pollfd{listener_.get(), POLLIN, 0}; }
  std::vector<Descriptor> take_callers();

 private:
  Descriptor listener_;
  std::mutex mutex_;
  std::vector<Descriptor> callers_;
  net::Bell has_callers_;
  std::optional<net::Station::Door> door_;
};

}  // namespace sennit
