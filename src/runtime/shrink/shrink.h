// The ranks that are left of a communicator form a new one. It needs nothing of the old one but what its ranks know of
// each other, so it works after any failure. docs/failures.md states the rules.
#pragma once

#include "runtime/communicator.h"

namespace sennit {

// The caller has entered `parent`.
Communicator* shrink_communicator(Communicator& parent, std::span<const int> excluded, const Options& options);

}  // namespace sennit
