// Passes a short text from rank 0 to all ranks through the launcher, by PMIx or PMI.
#pragma once

#include <optional>
#include <string>

namespace sennit::net {

bool has_launcher_channel();

// Collective, and once in a process. `text` counts on rank 0, and is of letters and digits. The channel stays open
// until the process exits, since a launcher takes its closing as the rank's end.
std::string broadcast_through_launcher(int rank, const std::string& text, double timeout_seconds);

}  // namespace sennit::net
