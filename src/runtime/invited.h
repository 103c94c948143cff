// Ranks that have only an invitation in common meet, on their machine or at a root, and form their communicator there.
#pragma once

#include "control/meeting.h"
#include "runtime/communicator.h"

namespace sennit {

Communicator* meet_and_form(const Invitation& invitation, const Options& options);

}  // namespace sennit
