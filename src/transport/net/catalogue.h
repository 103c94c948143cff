// The transports that a process can use. Each is loaded and started once, at its first use, and stays.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sennit/transport.h"

namespace sennit::net {

struct Transport {
  bool has(uint64_t flag) const { return (table.flags & flag) != 0; }
  // Then a connection with nothing to do needs no polling for its peer's sake.
  bool is_moved_by_kernel() const { return has(SENNIT_TRANSPORT_USES_SOCKET) && has(SENNIT_TRANSPORT_RECEIVES_LATE); }
  bool is_usable() const { return refusal.empty(); }

  std::string name;
  sennit_transport table{};
  std::vector<sennit_transport_device> devices{};
  std::string refusal{};  // why it is not usable
};

// `name` is as in SENNIT_TRANSPORTS. Throws if nothing has it. Any thread.
const Transport& find_transport(const std::string& name);
// Those of SENNIT_TRANSPORTS, the best first, with those that are not usable. Throws if none is.
std::vector<const Transport*> chosen_transports();

// What a transport explained of this thread's latest failure.
std::string take_explanation(sennit_status status);

}  // namespace sennit::net
