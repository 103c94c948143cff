// A process's place in its job, as its launcher's variables give it.
#pragma once

#include "control/meeting.h"

namespace sennit {

// With no launcher, rank 0 of 1. Throws if the variables are malformed. It may wait for all ranks.
Invitation invitation_from_launcher(double timeout_seconds);

}  // namespace sennit
