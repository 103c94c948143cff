// What `sennit topo` prints. Each function expects it to succeed, with nothing on the standard error.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "command/command.h"
#include "topology/files/files.h"
#include "topology/samples.h"

namespace sennit::topo::command_tests {

std::string output_of(const std::string& script);
// A script that runs it on the machine.
std::string topo_on(const Machine& machine, const std::string& flags = "");

inline Machine fixture_machine(const std::string& name) { return read_machine_file(test::fixture(name)); }
// By its label, as "GPU3".
Node& node_called(Machine& machine, const std::string& label);

// The kind and the devices of each, as "mig GPU0 GPU1".
std::vector<std::string> warnings_of(const std::string& script);

}  // namespace sennit::topo::command_tests
