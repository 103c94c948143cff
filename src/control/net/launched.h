// The ways in which ranks under a launcher come to know their root, which rank 0 keeps.
#pragma once

#include "control/net/rendezvous.h"

namespace sennit::net {

// `setting` is SENNIT_ROOT's "host:port". `job` tells the job from others that may use the same port.
Rendezvous rendezvous_as_set(std::string_view setting, const std::string& job);
// On one of a few ports that follow from the job's name.
Rendezvous rendezvous_on(const std::string& host, const std::string& job, bool is_needed);
// Collective the first time: the address and a fresh secret travel through the launcher.
Rendezvous rendezvous_through_launcher(int rank, double timeout_seconds);

// "gpu007" of Slurm's "gpu[007-012,020],cpu3".
std::string first_host_of(std::string_view node_list);

}  // namespace sennit::net
