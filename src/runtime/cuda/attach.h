// How a rank comes to have a GPU, and connections to its peers'.
#pragma once

#include <span>

#include "runtime/cuda/attachment.h"
#include "runtime/diagnosis.h"

namespace sennit::gpu {

// Local, and a failure leaves the communicator as it was. The caller has entered it. Throws if it is on another device.
Attachment& attach(Communicator& comm, int device);

// Connects each rank to its `awaited`, all together, since one thread may drive both ends. Throws a failure of the rank
// that it concerns, which is sticky.
void connect(std::span<const Wait> needs);
// Collective. The caller has entered the communicator.
void attach_and_connect(Communicator& comm, int device);

}  // namespace sennit::gpu
