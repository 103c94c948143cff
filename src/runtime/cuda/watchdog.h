// One thread that reads what the process's kernels report, finds out why they wait, and ends them when their
// communicator fails. It makes no CUDA call, since one could block behind the very kernel that it must end.
#pragma once

namespace sennit {
class Communicator;
}

namespace sennit::gpu {

class Attachment;

// The thread runs while any communicator is watched.
void watch(Communicator& comm, Attachment& attachment);
void unwatch(const Communicator& comm) noexcept;

// Fails the communicator if a kernel has met a message of another call. Any thread.
void collect_fault(Communicator& comm, const Attachment& attachment);

}  // namespace sennit::gpu
