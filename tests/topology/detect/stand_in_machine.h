// Makes detection see the machine of a topology file, through hwloc's XML input, a fake sysfs and the stand-in NVML.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "topology/machine.h"

namespace sennit::test {

// Its files are in a temporary folder, which it removes. A forked child's copy leaves them be.
class StandInMachine {
 public:
  explicit StandInMachine(const std::string& topology_file);
  explicit StandInMachine(const topo::Machine& machine);
  StandInMachine(const StandInMachine&) = delete;
  ~StandInMachine();

  // For a process that has gpusim/ on LD_LIBRARY_PATH.
  std::map<std::string, std::string> variables() const;
  // By index, as "0000:3b:00.0".
  std::vector<std::string> gpu_bus_ids() const;
  // What the files describe: see as_hardware().
  const topo::Machine& machine() const { return machine_; }

  // These change the fake root. `path` begins as "/sys/".
  void write(const std::string& path, const std::string& text) const;
  void link(const std::string& path, const std::string& target) const;
  void remove(const std::string& path) const;
  const std::string& root() const { return root_; }

 private:
  topo::Machine machine_;
  std::string root_;
  pid_t owner_;
};

// Fills in what hardware has and a file may lack: bus ids, vendors, UUIDs, ports' names and layers. The NUMA nodes get
// one CPU each, numbered by package and node, and one cache.
topo::Machine as_hardware(topo::Machine machine);

// As a virtual machine shows it: every device on the first NUMA node, with no switch.
topo::Machine flattened(const topo::Machine& machine);

}  // namespace sennit::test
