// Which ports a GPU should use, and whether they should address its memory.
#include <algorithm>

#include "topology/routes.h"

namespace sennit::topo {
namespace {

// A port loses to a farther one that is more than this many times as fast, as a management port does.
constexpr int kWorthADetour = 3;

int port_grade(const Port& port) { return port.is_virtual ? 0 : has_rdma(port) ? 2 : 1; }

// Of the best grade that any port which is up has.
std::vector<PortId> best_graded_ports(const Machine& machine) {
  int best = -1;
  for (const Node& node : machine.nodes) {
    for (const Port& port : node.ports) best = port.is_down ? best : std::max(best, port_grade(port));
  }
  std::vector<PortId> ports;
  for (const int nic : machine.all_of(NodeKind::kNic)) {
    for (int at = 0; at < std::ssize(machine.nodes[nic].ports); ++at) {
      if (port_grade(machine.nodes[nic].ports[at]) == best) ports.push_back({nic, at});
    }
  }
  return ports;
}

std::vector<PortId> nearest_of(const Routes& routes, int gpu, const std::vector<PortId>& ports) {
  using Remoteness = std::pair<Distance, double>;  // and the rate, negated
  std::vector<Remoteness> all;
  double fastest = 0;
  for (const PortId port : ports) {
    const Path path = routes.path(gpu, port);
    all.emplace_back(path.distance, -path.gbps);
    fastest = std::max(fastest, path.gbps);
  }
  Remoteness least{Distance::kSys, 0};
  for (const Remoteness& each : all) {
    if (-each.second * kWorthADetour >= fastest) least = std::min(least, each);
  }
  std::vector<PortId> nearest;
  for (size_t at = 0; at < ports.size(); ++at) {
    if (all[at] == least) nearest.push_back(ports[at]);
  }
  return nearest;
}

}  // namespace

void Routes::find_ports() {
  const std::vector<PortId> graded = best_graded_ports(machine_);
  for (int at = 0; at < std::ssize(graded); ++at) {
    if (machine_.nodes[graded[at].node].ports[graded[at].port].is_down) continue;
    usable_ports_.push_back(graded[at]);
    rails_.push_back(at);
  }
  if (usable_ports_.empty()) return;
  std::vector<int> gpus = machine_.all_of(NodeKind::kGpu);
  for (const int gpu : gpus) places_[gpu].near_ports = nearest_of(*this, gpu, usable_ports_);

  // Those with the least choice choose first, and take the least used card and then its least used port.
  std::stable_sort(gpus.begin(), gpus.end(), [&](int a, int b) { return near_ports(a).size() < near_ports(b).size(); });
  std::vector<int> card_users(places_.size());
  std::map<std::pair<int, int>, int> port_users;
  const auto users = [&](PortId id) {
    return std::pair(card_users[places_[id.node].slot], port_users[{id.node, id.port}]);
  };
  for (const int gpu : gpus) {
    const auto& ports = near_ports(gpu);
    const PortId id =
        *std::min_element(ports.begin(), ports.end(), [&](PortId a, PortId b) { return users(a) < users(b); });
    places_[gpu].nearest_port = id;
    ++card_users[places_[id.node].slot];
    ++port_users[{id.node, id.port}];
  }
}

int Routes::rail(PortId port) const {
  const auto found = std::find(usable_ports_.begin(), usable_ports_.end(), port);
  return found == usable_ports_.end() ? -1 : rails_[found - usable_ports_.begin()];
}

const char* Routes::gpu_direct_obstacle(int gpu, PortId port) const {
  if (port.node == kNoNode) return "there is no usable NIC";
  const Port& self = machine_.nodes[port.node].ports[port.port];
  if (!has_rdma(self)) return "the NIC has no RDMA";
  if (self.gdr == Answer::kNo) return "the NIC's driver cannot address GPU memory";
  if (machine_.nodes[gpu].gpu.gdr == Answer::kNo) return "the GPU or its driver does not let NICs address its memory";
  const Distance distance = pci_distance(gpu, port.node);
  if (distance <= Distance::kPxb) return nullptr;
  if (distance == Distance::kSys) return "the path crosses between NUMA nodes, where reads of GPU memory are slow";
  const Place& place = places_[gpu];
  if (place.cpu_link != kNoLink && machine_.links[place.cpu_link].kind == LinkKind::kC2c) return nullptr;
  return "the path passes through the CPU, where reads of GPU memory are slow";
}

GpuDirect Routes::gpu_direct(int gpu, PortId port) const {
  if (const char* obstacle = gpu_direct_obstacle(gpu, port)) return {false, obstacle};
  return {true, pci_distance(gpu, port.node) <= Distance::kPxb
                    ? "the path stays within PCIe switches"
                    : "the NIC is on the CPU to which the GPU has a C2C link"};
}

}  // namespace sennit::topo
