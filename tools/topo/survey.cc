#include "topo/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/words.h"
#include "topo/describe.h"
#include "topology/files/remarks.h"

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

std::string gpu_fabric(const Survey& survey) {
  const topo::Machine& machine = survey.machine;
  const auto is_gpu = [&](int node) { return machine.nodes[node].kind == NodeKind::kGpu; };
  for (const topo::Link& link : machine.links) {
    if (machine.nodes[link.to].kind == NodeKind::kNvSwitch) return "on NVSwitch";
    if (is_gpu(link.from) && is_gpu(link.to)) return fmt::format("with {}", link_name(link.kind));
  }
  if (machine.all_of(NodeKind::kGpu).size() < 2) return "";
  return survey.lacks_gpu_links() ? "whose links the file leaves out" : "on PCIe";
}

}  // namespace

Survey::Survey(const topo::Machine& surveyed, std::vector<int> chosen_gpus, int machine_count)
    : machine(surveyed), routes(surveyed), gpus(std::move(chosen_gpus)), machines(machine_count) {
  if (!gpus.empty()) {
    rings = topo::search_rings(routes, gpus, machines > 1 ? topo::Span::kManyMachines : topo::Span::kOneMachine);
  }
  for (const topo::PortId port : routes.usable_ports()) {
    Rail& rail = rails.emplace_back(Rail{port, gpus});
    std::erase_if(rail.gpus, [&](int gpu) {
      return std::count(routes.near_ports(gpu).begin(), routes.near_ports(gpu).end(), port) == 0;
    });
  }
  warnings = find_warnings(*this);
}

bool Survey::is_chosen(int gpu) const { return std::count(gpus.begin(), gpus.end(), gpu) > 0; }

bool Survey::has_nvswitch() const { return !machine.all_of(NodeKind::kNvSwitch).empty(); }

bool Survey::lacks_gpu_links() const {
  return machine.all_of(NodeKind::kGpu).size() > 1 && machine.links.empty() &&
         std::any_of(machine.remarks.begin(), machine.remarks.end(), [](const std::string& remark) {
           return remark == topo::kNoLinksRemark || remark == topo::kGraphRemark;
         });
}

std::vector<int> Survey::order_of(const topo::Ring& ring) const {
  std::vector<int> order = ring.order;
  for (int& place : order) place = machine.nodes[gpus[place]].gpu.index;
  return order;
}

std::string Survey::order_phrase(const topo::Ring& ring) const {
  std::string phrase;
  for (const int index : order_of(ring)) phrase = joined({phrase, std::to_string(index)}, " ");
  return phrase;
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
  const std::string nodes = counted(machine.all_of(NodeKind::kCpu).size(), "NUMA node");
  if (unknown > 0 && real + others == 0 && gpus.empty()) return counted(unknown, "unidentified device") + ", " + nodes;
  return joined({joined({gpu_census(machine), gpu_fabric(*this)}, " "), counted(real, "NIC"),
                 others > 0 ? counted(others, "virtual interface") : "",
                 unknown > 0 ? counted(unknown, "unidentified device") : "", nodes});
}

std::vector<std::string> Survey::remarks() const {
  std::set<double> uplinks, ports;
  for (const int gpu : gpus) {
    if (routes.uplink_rate(gpu).is_assumed) uplinks.insert(routes.uplink_rate(gpu).gbps);
    for (const topo::PortId id : routes.near_ports(gpu)) {
      const topo::LinkRate rate = topo::port_rate(machine, machine.nodes[id.node].ports[id.port]);
      if (rate.is_assumed) ports.insert(rate.gbps);
    }
  }
  const auto rates = [](const std::set<double>& assumed, const char* what) {
    return assumed.empty() ? "" : fmt::format("{} GB/s for {}", rate_range(*assumed.begin(), *assumed.rbegin()), what);
  };
  const std::string assumed = joined({rates(uplinks, "a GPU's PCIe link"), rates(ports, "a NIC's port")}, ", and ");
  std::vector<std::string> all = machine.remarks;
  if (!assumed.empty()) all.push_back("Assumed where no rate is known: " + assumed + ".");
  return all;
}

std::string Survey::ring_total() const {
  return fmt::format("{} GB/s in all, {:.0f}% of the cut bound of {} GB/s", three_digits(rings.total.gbps),
                     100 * rings.total.gbps / rings.cut_bound_gbps, three_digits(rings.cut_bound_gbps));
}

}  // namespace sennit::command::view
