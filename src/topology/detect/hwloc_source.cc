// hwloc is asked for its XML, so that a live machine and an exported one go through one reader.
#include <hwloc.h>
#include <pthread.h>

#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/settings.h"
#include "topology/detect/library.h"
#include "topology/detect/sources.h"
#include "topology/files/files.h"

namespace sennit::topo {
namespace {

// hwloc holds a lock of its own while it loads plug-ins, which a child forked just then would never see released.
std::mutex inside_hwloc;
[[maybe_unused]] const int kHwlocForkHandlers =
    pthread_atfork([] { inside_hwloc.lock(); }, [] { inside_hwloc.unlock(); }, [] { inside_hwloc.unlock(); });

// x86 moves the thread to each CPU in turn; pci repeats what hwloc reads from sysfs; the rest start drivers or open
// displays.
constexpr const char* kUnwantedComponents[] = {"x86", "pci", "opencl", "gl", "cuda", "nvml", "rsmi", "levelzero"};

std::string export_from_hwloc(const char* name, bool with_devices) {
  const std::lock_guard lock(inside_hwloc);
  const OptionalLibrary library(name);
  // The newest of the functions below.
  const auto set_components = SENNIT_FIND(library, hwloc_topology_set_components);
  if (set_components == nullptr) {
    fail(SENNIT_ERROR_SYSTEM,
         "hwloc 2.1 or later ({}) is not installed. Install it, as the package libhwloc15 or hwloc-libs.", name);
  }
  // hwloc unloads its plug-ins with its last topology, and the one for libxml2 leaves that library an error handler
  // that would then crash the program. So one topology stays, empty.
  static hwloc_topology_t keeps_plug_ins = nullptr;
  if (keeps_plug_ins == nullptr) SENNIT_FIND(library, hwloc_topology_init)(&keeps_plug_ins);
  hwloc_topology_t topology = nullptr;
  if (SENNIT_FIND(library, hwloc_topology_init)(&topology) != 0) fail_system("start hwloc");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          SENNIT_FIND(library, hwloc_topology_destroy));
  for (const char* component : kUnwantedComponents) {
    set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  SENNIT_FIND(library, hwloc_topology_set_flags)(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (with_devices) SENNIT_FIND(library, hwloc_topology_set_io_types_filter)(topology, HWLOC_TYPE_FILTER_KEEP_ALL);

  // Left to itself, hwloc ignores these beside HWLOC_FSROOT, and takes the real machine if they are bad.
  bool is_refused = false;
  if (const char* description = variable("HWLOC_SYNTHETIC")) {
    is_refused = SENNIT_FIND(library, hwloc_topology_set_synthetic)(topology, description) != 0;
  } else if (const char* path = variable("HWLOC_XMLFILE")) {
    is_refused = SENNIT_FIND(library, hwloc_topology_set_xml)(topology, path) != 0;
  }
  char* xml = nullptr;
  int bytes = 0;
  if (is_refused || SENNIT_FIND(library, hwloc_topology_load)(topology) != 0 ||
      SENNIT_FIND(library, hwloc_topology_export_xmlbuffer)(topology, &xml, &bytes, 0) != 0) {
    fail(SENNIT_ERROR_SYSTEM, "hwloc could not load the topology. Check the HWLOC_ variables, and what lstopo says.");
  }
  std::string text = xml;
  SENNIT_FIND(library, hwloc_free_xmlbuffer)(topology, xml);
  return text;
}

}  // namespace

Machine machine_from_hwloc(const char* library, bool with_devices) {
  Machine machine;
  try {
    machine = read_machine(export_from_hwloc(library, with_devices), "hwloc's description of this machine");
    if (Sysfs().has(pci_folder(""))) machine.remarks.clear();  // they are about gaps that sysfs fills
    return machine;
  } catch (const Error& error) {
    machine.remarks.emplace_back(error.what());
  }
  // Our reader needs no hwloc, and knows formats that the installed one may not.
  if (const char* path = variable("HWLOC_XMLFILE")) {
    try {
      machine = read_machine_file(path);
      machine.remarks.emplace_back("hwloc is missing or cannot load HWLOC_XMLFILE, so Sennit read it without hwloc.");
    } catch (const Error& error) {
      machine.remarks = {fmt::format("HWLOC_XMLFILE is of no use, so correct it or unset it: {}", error.what())};
    }
  }
  return machine;
}

}  // namespace sennit::topo
