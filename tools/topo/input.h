// The machine that a subcommand is asked about.
#pragma once

#include <optional>
#include <string>

#include "topology/machine.h"

namespace sennit::command {

// From a file, from the standard input if `path` is "-", or else this machine.
topo::Machine load_machine(const std::optional<std::string>& path);

}  // namespace sennit::command
