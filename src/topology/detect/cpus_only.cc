// Detection of the CPUs alone, which needs no reader.
#include "topology/detect/detect.h"
#include "topology/detect/sources.h"

namespace sennit::topo {

Machine machine_from_hwloc(const char*, bool) { return {}; }

Machine detect_machine(const Libraries&) {
  Machine machine;
  add_cpus_from_sysfs(machine, Sysfs());
  return machine;
}

const Machine& this_machine() {
  static const Machine* machine = new Machine(detect_machine());
  return *machine;
}

}  // namespace sennit::topo
