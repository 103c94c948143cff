#include "topology/detect/detect.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "topology/detect/nvml_source.h"
#include "topology/detect/sources.h"
#include "topology/files/files.h"
#include "topology/files/pci_ids.h"

namespace sennit::topo {
namespace {

constexpr const char* kDetectedSource = "this machine";
// Where NCCL looks when no file is named. NVIDIA's daemon writes it in virtual machines.
constexpr const char* kDefaultTopologyFile = "/var/run/nvidia-topologyd/virtualTopology.xml";

// A source whose answers make no valid machine is dropped whole.
void add_source(Machine& machine, const char* source, const std::function<void(Machine&)>& add) {
  try {
    Machine fuller = machine;
    add(fuller);
    finish(fuller, kDetectedSource);
    machine = std::move(fuller);
  } catch (const Error& error) {
    machine.remarks.push_back(fmt::format("What {} tells is ignored: {}", source, error.what()));
  }
}

// NVML shows the GPUs that this process may use, while sysfs shows all. It has no say on a machine of AMD's alone.
void keep_gpus_of(const NvmlReport& nvml, Machine& machine) {
  const int others = leave_out(machine, NodeKind::kGpu, [&](const Node& node) {
    const auto is_this = [&](const NvmlGpu& gpu) { return gpu.node.bus_id == node.bus_id; };
    return std::none_of(nvml.gpus.begin(), nvml.gpus.end(), is_this) &&
           (node.vendor_id != kAmdVendor || !nvml.gpus.empty());
  });
  if (others == 0) return;
  machine.remarks.push_back(
      fmt::format("NVML does not show {} of the GPUs to this process, so they are left out.", others));
}

void add_gpus(Machine& machine, const Sysfs& sysfs, const NvmlReport& nvml) {
  machine.remarks.insert(machine.remarks.end(), nvml.remarks.begin(), nvml.remarks.end());
  if (nvml.failure.empty()) {
    add_nvml_report(machine, sysfs, nvml);
    keep_gpus_of(nvml, machine);
  } else if (std::any_of(machine.nodes.begin(), machine.nodes.end(),
                         [](auto& node) { return node.kind == NodeKind::kGpu && node.vendor_id == kNvidiaVendor; })) {
    machine.remarks.push_back(fmt::format(
        "NVML cannot be asked about the GPUs and their NVLinks: {}. Install NVIDIA's driver; in a container, "
        "add \"utility\" to NVIDIA_DRIVER_CAPABILITIES.",
        nvml.failure));
  }
}

void remark_on_flattening(Machine& machine, const Sysfs& sysfs) {
  const std::vector<int> gpus = machine.all_of(NodeKind::kGpu);
  const bool has_one_cpu = machine.all_of(NodeKind::kCpu).size() == 1;
  const auto is_placed = [&](int gpu) {
    const std::string folder = pci_folder(machine.nodes[gpu].bus_id);
    if (!sysfs.has(folder)) return machine.nodes[machine.nodes[gpu].parent].kind != NodeKind::kCpu;
    return has_one_cpu ? sysfs.has(folder + "/../class") : sysfs.number(folder + "/numa_node", -1) >= 0;
  };
  if (gpus.size() < 2 || std::any_of(gpus.begin(), gpus.end(), is_placed)) return;
  machine.remarks.emplace_back(
      "The system does not say where the GPUs are, as in many virtual machines. Set SENNIT_TOPO_FILE to the vendor's "
      "topology file.");
}

Machine under_file(const Machine& machine, const char* path) {
  log(LogLevel::kInfo, "laying {} over the detected topology", path);
  return overlay(machine, read_machine_file(path));
}

// Images name files that are missing or empty, and NCCL carries on. So a file that was meant for it stops no job.
std::optional<Machine> under_nccl_file(Machine& machine) {
  const char* named = variable("NCCL_TOPO_FILE");
  if (named == nullptr && (is_machine_described() || access(kDefaultTopologyFile, R_OK) != 0)) return std::nullopt;
  try {
    return under_file(machine, named != nullptr ? named : kDefaultTopologyFile);
  } catch (const Error& error) {
    machine.remarks.push_back(
        fmt::format("{} is ignored: {}", named != nullptr ? "NCCL_TOPO_FILE" : "NCCL's default file", error.what()));
    log(LogLevel::kWarn, "{}", machine.remarks.back());
    return std::nullopt;
  }
}

}  // namespace

int leave_out(Machine& machine, NodeKind kind, const std::function<bool(const Node&)>& is_unusable) {
  std::vector<bool> is_absent(machine.nodes.size());
  for (const int node : machine.all_of(kind)) is_absent[node] = is_unusable(machine.nodes[node]);
  machine.drop(is_absent);
  return static_cast<int>(std::count(is_absent.begin(), is_absent.end(), true));
}

Machine detect_machine(const Libraries& libraries) {
  const Sysfs sysfs;
  Machine machine = machine_from_hwloc(libraries.hwloc, true);
  if (machine.nodes.empty()) add_cpus_from_sysfs(machine, sysfs);
  if (!is_machine_described()) machine.name = host_name();

  add_source(machine, "sysfs", [&](Machine& fuller) {
    add_gpus_from_sysfs(fuller, sysfs);
    add_ports(fuller, sysfs, libraries.verbs);
    refine_pci_links(fuller, sysfs);
  });
  add_source(machine, "NVML", [&](Machine& fuller) { add_gpus(fuller, sysfs, ask_nvml(libraries.nvml)); });

  if (const char* path = variable(kTopoFileSetting.name)) return under_file(machine, path);
  if (std::optional<Machine> described = under_nccl_file(machine)) return *std::move(described);
  remark_on_flattening(machine, sysfs);
  return machine;
}

const Machine& this_machine() {
  struct Detected {
    std::mutex mutex;
    std::optional<Machine> machine;
  };
  Detected& detected = per_process<Detected>();
  const std::lock_guard lock(detected.mutex);
  if (!detected.machine) detected.machine = detect_machine();
  return *detected.machine;
}

}  // namespace sennit::topo
