// The process's NCCL_ variables, and the files that may hold more.
#pragma once

#include "translation.h"

namespace sennit::nccl {

// The first call reads them and presets Sennit's settings. As in NCCL, later changes go unseen.
const Translation& adopt_environment();
// Reads those of the log again.
void adopt_log_variables();
// Logs what the variables came to, for a process's first rank and its first rank 0. Only the latter prints the version,
// if asked to, and warns of what is ignored.
void announce_environment(int rank);

}  // namespace sennit::nccl
