// What has become of a rank's kernels. These do nothing for a rank that has no GPU.
#pragma once

#include "runtime/communicator.h"

namespace sennit::gpu {

// Fails the communicator if its kernels or its GPU have. Any thread.
void collect_failures(Communicator& comm);
bool kernels_have_ended(const Communicator& comm);
// Waits for the rank's kernels.
void finish_kernels(Communicator& comm);
// Requires finish_kernels().
void fill_in(sennit_comm_info& info, const Communicator& comm);

}  // namespace sennit::gpu
