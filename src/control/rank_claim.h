// A process's hold on one rank of a ticket. It is a socket's name, so the kernel refuses a second claimant at once, and
// frees it when the process ends.
#pragma once

#include <memory>
#include <optional>

#include "control/offer.h"

namespace sennit {

using RankClaim = std::shared_ptr<const Descriptor>;

// Null if the rank is taken. If `reusable`, a process may claim its own rank again.
RankClaim try_claim(const Ticket& ticket, int rank, bool reusable);
// The pid that holds the rank, if any does.
std::optional<int> find_claimant(const Ticket& ticket, int rank);

}  // namespace sennit
