#include "topology/detect/stand_in_machine.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "topology/detect/system_writer.h"
#include "topology/files/files.h"

namespace sennit::test {
namespace {

// A machine is some hundreds of files, which take five times as long on a busy disk.
std::filesystem::path quick_folder() {
  return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path();
}

std::filesystem::path with_its_folder(const std::filesystem::path& path) {
  std::filesystem::create_directories(path.parent_path());
  return path;
}

}  // namespace

StandInMachine::StandInMachine(const std::string& topology_file)
    : StandInMachine(topo::read_machine_file(topology_file)) {}

StandInMachine::StandInMachine(const topo::Machine& machine)
    : machine_(as_hardware(machine)), root_(quick_folder() / "sennit-machine-XXXXXX"), owner_(getpid()) {
  if (mkdtemp(root_.data()) == nullptr) fail_system("make a temporary folder");
  write("/hwloc.xml", write_system(*this));
  write("/machine.json", topo::to_json(machine_));
}

StandInMachine::~StandInMachine() {
  std::error_code ignored;
  if (getpid() == owner_) std::filesystem::remove_all(root_, ignored);
}

std::map<std::string, std::string> StandInMachine::variables() const {
  return {{"HWLOC_XMLFILE", root_ + "/hwloc.xml"},
          {"HWLOC_FSROOT", root_},
          {"NVML_STAND_IN_FILE", root_ + "/machine.json"}};
}

std::vector<std::string> StandInMachine::gpu_bus_ids() const {
  std::vector<std::string> bus_ids;
  for (const int gpu : machine_.all_of(topo::NodeKind::kGpu)) bus_ids.push_back(machine_.nodes[gpu].bus_id);
  return bus_ids;
}

void StandInMachine::write(const std::string& path, const std::string& text) const {
  if (!(std::ofstream(with_its_folder(root_ + path)) << text << std::endl)) fail_system("write a stand-in machine");
}

void StandInMachine::link(const std::string& path, const std::string& target) const {
  remove(path);
  std::filesystem::create_symlink(root_ + target, with_its_folder(root_ + path));
}

void StandInMachine::remove(const std::string& path) const { std::filesystem::remove_all(root_ + path); }

}  // namespace sennit::test
