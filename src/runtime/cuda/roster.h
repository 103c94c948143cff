// The process's attachments, and the one place where their memory is freed.
//
// Freeing GPU memory waits for all of the GPU's kernels, and one of those may be waiting for the freeing thread's next
// call. Nor may memory go while a peer's kernel can write to it. So a freed communicator's attachment stays here until
// a later sweep finds the process's kernels ended and its peers gone.
#pragma once

#include <memory>
#include <shared_mutex>

#include "runtime/cuda/attachment.h"

namespace sennit::gpu {

// Returns it. The roster owns it from now on.
Attachment& enrol(std::unique_ptr<Attachment> attachment);
void retire(Attachment& attachment) noexcept;
// Frees what can be freed now. It never waits for a peer.
void sweep() noexcept;
// Keeps sweeps away while a launch is made, or while an attachment's dropped windows change.
[[nodiscard]] std::shared_lock<std::shared_mutex> hold_off_sweeps();

// After a failure: ends the kernels of all of this process's ranks of the communicator, which may be reading each
// other's buffers. It waits half a second at most, since they may be queued behind anything.
void quiesce(const shm::Segment& communicator);

}  // namespace sennit::gpu
