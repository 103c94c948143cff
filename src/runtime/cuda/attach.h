// How a communicator comes to have a GPU, and what its other calls then ask of it.
#pragma once

#include <span>

#include "runtime/cuda/attachment.h"
#include "runtime/diagnosis.h"

namespace sennit::gpu {

// Local, and a failure leaves the communicator as it was. The caller has entered it. Throws if it is on another device.
Attachment& attach(Communicator& comm, int device);
// Attaches the call's communicator if this is its first CUDA call, and checks what the settings ask for.
void admit_cuda_call(const Call& call);
// Under SENNIT_CHECK_POINTERS.
void check_host_pointers(const Call& call);

// Connects each rank to its `awaited`, all together, since one thread may drive both ends. Throws a failure of the rank
// that it concerns, which is sticky.
void connect(std::span<const Wait> needs);
// Collective. The caller has entered the communicator.
void attach_and_connect(Communicator& comm, int device);

// Fails the communicator if its kernels or its GPU have. Any thread.
void collect_failures(Communicator& comm);
// Waits for the rank's kernels.
void finish_kernels(Communicator& comm);
// Requires finish_kernels().
void fill_in(sennit_comm_info& info, const Communicator& comm);

}  // namespace sennit::gpu
