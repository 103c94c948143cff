// The checks on a call that need CUDA.
#pragma once

#include "runtime/call.h"

namespace sennit::gpu {

// Attaches the call's communicator if this is its first CUDA call, and checks what the settings ask for.
void admit_cuda_call(const Call& call);
// Under SENNIT_CHECK_POINTERS.
void check_host_pointers(const Call& call);

}  // namespace sennit::gpu
