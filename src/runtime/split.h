// The ranks of a communicator form smaller ones, by colour.
#pragma once

#include "runtime/communicator.h"

namespace sennit {

// Collective over `parent`, which the caller has entered. Null for SENNIT_NO_COLOR.
Communicator* split_communicator(Communicator& parent, int color, int key, const Options& options);

}  // namespace sennit
