// Takes snapshots of a communicator, and saves one when it fails.
#pragma once

#include "runtime/communicator.h"
#include "runtime/insight/snapshot.h"

namespace sennit {

// With up to `most_ranks` ranks: this one, then those to blame or awaited, then any. Any thread.
Snapshot take_snapshot(const Communicator& comm, int most_ranks);

// Only the first call for a communicator saves, and others wait for it. An abort with no stalled call is no accident,
// and saves nothing. Any thread.
void save_record(Communicator& comm, const Error& failure) noexcept;

// Creates the folder if need be, and a file in it. Where anyone may write, as in /tmp, the folder is made
// private, and must not be another user's.
Descriptor create_file_in(const std::string& folder, const std::string& name);

}  // namespace sennit
