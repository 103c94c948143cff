#include "runtime/tuning/system.h"

#include <algorithm>

#include "base/text.h"
#include "topology/detect/sysfs.h"

namespace sennit::tuning {
namespace {

// A virtual machine gives one name to several generations.
std::string cpu_model_of(const topo::Node& node) {
  const topo::Cpu& cpu = node.cpu;
  const std::string name = node.model.empty() ? cpu.arch : node.model;
  return cpu.family == 0 ? name : fmt::format("{}, family {}, model {}", name, cpu.family, cpu.model);
}

Gpus::Device gpu_at(const topo::Machine& machine, int node) {
  Gpus::Device gpu{machine.nodes[node].model};
  for (const topo::Link& link : machine.links) {
    if (link.from != node && link.to != node) continue;
    const topo::NodeKind far = machine.nodes[link.from == node ? link.to : link.from].kind;
    if (far == topo::NodeKind::kGpu) gpu.peer_lanes += link.lanes;
    if (far == topo::NodeKind::kNvSwitch) gpu.switch_lanes += link.lanes;
  }
  return gpu;
}

}  // namespace

System System::of(const topo::Machine& machine) {
  System system;
  for (const int node : machine.all_of(topo::NodeKind::kCpu)) {
    const size_t count = topo::numbers_in_list(machine.nodes[node].cpu.cpus).size();
    if (count == 0) continue;  // memory alone
    if (system.cpus.numa_nodes++ == 0) system.cpus.model = cpu_model_of(machine.nodes[node]);
    system.cpus.count += count;
  }
  for (const int node : machine.all_of(topo::NodeKind::kGpu)) system.gpus.devices.push_back(gpu_at(machine, node));
  std::sort(system.gpus.devices.begin(), system.gpus.devices.end());
  return system;
}

bool Gpus::stand_for(const Gpus& here) const { return simulated ? here.devices.empty() : devices == here.devices; }

std::string describe(const Cpus& cpus) {
  return fmt::format("{} x {} in {} NUMA node{}", cpus.count, cpus.model, cpus.numa_nodes,
                     cpus.numa_nodes == 1 ? "" : "s");
}

std::string describe(const Gpus& gpus) {
  if (gpus.simulated) return "the GPU simulator";
  std::string text;
  for (auto gpu = gpus.devices.begin(); gpu != gpus.devices.end();) {
    const auto next = std::upper_bound(gpu, gpus.devices.end(), *gpu);
    text += fmt::format("{}{} x {}", text.empty() ? "" : " and ", next - gpu, gpu->model.empty() ? "GPU" : gpu->model);
    if (gpu->peer_lanes != 0) text += fmt::format(" with {} lanes to GPUs", gpu->peer_lanes);
    if (gpu->switch_lanes != 0) text += fmt::format(" with {} lanes to switches", gpu->switch_lanes);
    gpu = next;
  }
  return text.empty() ? "no GPU" : text;
}

}  // namespace sennit::tuning
