// A machine as Linux and hwloc show it.
#pragma once

#include "topology/detect/stand_in_machine.h"

namespace sennit::test {

// Writes the fake sysfs of its machine, and returns hwloc's XML for it, in format 2.0.
std::string write_system(const StandInMachine& files);

}  // namespace sennit::test
