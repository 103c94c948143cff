// Reads snapshots and traces back from their text.
#pragma once

#include <string_view>

#include "runtime/insight/snapshot.h"

namespace sennit::command::observe {

struct Reading : Snapshot {
  bool is_whole = false;
};

// A damaged line is left out. Throws unless the text holds a snapshot of a known version.
std::vector<Reading> read_snapshots(std::string_view text);

// The events of a trace, one a line as the library writes them, up to any damage.
std::vector<std::string> read_events(std::string_view text, bool& is_whole);

// The regular files in a folder and below it whose names end so, in order; or the path itself, if it is a file.
std::vector<std::string> files_in(const std::string& path, std::string_view ending);
// Throws if it is unreadable, or longer than the limit.
std::string contents_of(const std::string& path, size_t most_bytes);

}  // namespace sennit::command::observe
