// The process's NCCL_ variables, and the files that may hold more.
#pragma once

#include "translation.h"

namespace sennit::nccl {

// The first call reads them and presets Sennit's settings. As in NCCL, later changes go unseen.
const Translation& adopt_environment();
// Reads those of the log again.
void adopt_log_variables();
// Once in a process: prints the version if asked to, and logs what is ignored. Only a rank 0 does so unasked.
void announce_environment(int rank);

}  // namespace sennit::nccl
