// Topology files. docs/topology-files.md has the formats and the limits.
//
// Readers throw SENNIT_ERROR_INVALID_ARGUMENT with the source, the cause and the remedy. What they return is finished.
#pragma once

#include <string>
#include <string_view>

#include "topology/machine.h"

namespace sennit::topo {

// Any of the formats, told apart by their content. `source` names the text in errors.
Machine read_machine(std::string_view text, const std::string& source);
Machine read_machine_file(const std::string& path);

// Sennit's own format. Reading it back gives an equal machine.
std::string to_json(const Machine& machine);

// The file's structure and figures win. Devices and facts that it leaves out come from `detected`.
Machine overlay(const Machine& detected, const Machine& file);

// Numbers the GPUs, fills in what must be present, and checks all that machine.h promises and the limits on size.
void finish(Machine& machine, const std::string& source);

}  // namespace sennit::topo
