#include "topo/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/words.h"
#include "topo/describe.h"

namespace sennit::command::view {
namespace {

std::string gpu_census(const topo::Machine& machine) {
  const std::vector<int> gpus = machine.all_of(NodeKind::kGpu);
  if (gpus.empty()) return counted(0, "GPU");
  std::string model = gpu_model(machine.nodes[gpus[0]]);
  for (const int gpu : gpus) {
    if (gpu_model(machine.nodes[gpu]) != model) model = "mixed";
  }
  return counted(gpus.size(), "GPU") + (model.empty() ? "" : " (" + model + ")");
}

std::string gpu_fabric(const topo::Machine& machine) {
  const auto is_gpu = [&](int node) { return machine.nodes[node].kind == NodeKind::kGpu; };
  for (const topo::Link& link : machine.links) {
    if (machine.nodes[link.to].kind == NodeKind::kNvSwitch) return "on NVSwitch";
    if (is_gpu(link.from) && is_gpu(link.to)) return fmt::format("with {}", link_name(link.kind));
  }
  return machine.all_of(NodeKind::kGpu).size() > 1 ? "on PCIe" : "";
}

}  // namespace

Survey::Survey(const topo::Machine& surveyed, std::vector<int> chosen_gpus, int machine_count)
    : machine(surveyed), routes(surveyed), gpus(std::move(chosen_gpus)), machines(machine_count) {
  if (!gpus.empty()) {
    rings = topo::search_rings(routes, gpus, machines > 1 ? topo::Span::kManyMachines : topo::Span::kOneMachine);
  }
  for (const int gpu : gpus) {
    const topo::PortId port = routes.nearest_port(gpu);
    if (port.node == topo::kNoNode) continue;
    const auto rail = std::find_if(rails.begin(), rails.end(), [&](const Rail& known) { return known.port == port; });
    (rail == rails.end() ? rails.emplace_back(Rail{port, {}}) : *rail).gpus.push_back(gpu);
  }
  warnings = find_warnings(*this);
}

bool Survey::is_chosen(int gpu) const { return std::count(gpus.begin(), gpus.end(), gpu) > 0; }

bool Survey::has_nvswitch() const { return !machine.all_of(NodeKind::kNvSwitch).empty(); }

std::vector<int> Survey::main_nics() const {
  std::vector<int> with_rdma, real;
  for (const int nic : machine.all_of(NodeKind::kNic)) {
    const std::vector<topo::Port>& ports = machine.nodes[nic].ports;
    if (std::any_of(ports.begin(), ports.end(), topo::has_rdma)) with_rdma.push_back(nic);
    if (!ports[0].is_virtual) real.push_back(nic);
  }
  return with_rdma.empty() ? real : with_rdma;
}

std::vector<int> Survey::order_of(const topo::Ring& ring) const {
  std::vector<int> order = ring.order;
  for (int& place : order) place = machine.nodes[gpus[place]].gpu.index;
  return order;
}

std::optional<int> Survey::relay_of(const topo::Ring& ring) const {
  if (ring.relay < 0) return {};
  return machine.nodes[gpus[ring.relay]].gpu.index;
}

std::string Survey::contents() const {
  size_t real = 0, others = 0;
  for (const topo::Node& node : machine.nodes) {
    for (const topo::Port& port : node.ports) ++(port.is_virtual ? others : real);
  }
  const size_t unknown = machine.all_of(NodeKind::kUnknown).size();
  return joined({joined({gpu_census(machine), gpu_fabric(machine)}, " "), counted(real, "NIC"),
                 others > 0 ? counted(others, "virtual interface") : "",
                 unknown > 0 ? counted(unknown, "unidentified device") : "",
                 counted(machine.all_of(NodeKind::kCpu).size(), "NUMA node")});
}

std::string Survey::ring_total() const {
  return fmt::format("{} GB/s in all, {:.0f}% of the cut bound of {} GB/s", three_digits(rings.total.gbps),
                     100 * rings.total.gbps / rings.cut_bound_gbps, three_digits(rings.cut_bound_gbps));
}

}  // namespace sennit::command::view
