#include "topology/graphs/machines.h"

#include <random>

#include "topology/files/files.h"
#include "topology/samples.h"

namespace sennit::topo::graph_tests {
namespace {

int add_node(Machine& machine, NodeKind kind, int parent, double gts) {
  Node node;
  node.kind = kind;
  node.parent = parent;
  if (gts > 0) node.uplink = {gts, 16};
  return machine.add(node);
}

}  // namespace

int add_cpu(Machine& machine, const std::string& vendor, int model, int package) {
  const int node = add_node(machine, NodeKind::kCpu, kNoNode, 0);
  Cpu& cpu = machine.nodes[node].cpu;
  cpu.arch = "x86_64";
  cpu.vendor = vendor;
  cpu.family = 6;
  cpu.model = model;
  cpu.package = package;
  return node;
}

int add_switch(Machine& machine, int parent, double gts) {
  return add_node(machine, NodeKind::kPciSwitch, parent, gts);
}

int add_gpu(Machine& machine, int parent, int sm, double gts) {
  const int index = static_cast<int>(gpus_of(machine).size());
  const int node = add_node(machine, NodeKind::kGpu, parent, gts);
  machine.nodes[node].gpu.index = index;
  machine.nodes[node].gpu.sm = sm;
  return node;
}

int add_nic(Machine& machine, int parent, double gbps, LinkLayer layer) {
  const int node = add_node(machine, NodeKind::kNic, parent, 16);
  machine.nodes[node].ports = {{.name = "nic" + std::to_string(node), .gbps = gbps, .layer = layer}};
  return node;
}

Machine read_fixture(const std::string& name) { return read_machine_file(test::fixture(name)); }

std::vector<int> gpus_of(const Machine& machine) { return machine.all_of(NodeKind::kGpu); }

std::vector<int> gpus_of(const Machine& machine, unsigned mask) {
  std::vector<int> gpus = gpus_of(machine);
  std::erase_if(gpus, [&](int gpu) { return (mask >> machine.nodes[gpu].gpu.index & 1) == 0; });
  return gpus;
}

Machine switched_machine(int count) {
  Machine machine;
  const int cpu = add_cpu(machine), hub = add_node(machine, NodeKind::kNvSwitch, kNoNode, 0);
  for (int index = 0; index < count; ++index) {
    const int bridge = add_switch(machine, cpu);
    machine.links.push_back({LinkKind::kNvlink, add_gpu(machine, bridge), hub, 12});
    add_nic(machine, bridge);
  }
  return machine;
}

Machine random_machine(unsigned seed, int gpu_count) {
  std::mt19937 random(seed);
  const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
  Machine machine;
  std::vector<int> parents;
  const bool is_intel = below(2) == 0;
  for (int count = 1 + below(3); count > 0; --count) {
    parents.push_back(add_cpu(machine, is_intel ? "GenuineIntel" : "AuthenticAMD", 143, seed % 2 ? count / 2 : -1));
  }
  const auto any_parent = [&] { return parents[below(parents.size())]; };
  for (int count = below(5); count > 0; --count) parents.push_back(add_switch(machine, any_parent()));
  for (int count = 1 + below(4); count > 0; --count) {
    const int parent = any_parent();
    add_nic(machine, parent, below(3) == 0 ? 12.5 : 25);
  }
  const int wiring = below(4);  // none, sparse, dense, a switch
  const int hub = wiring == 3 ? add_node(machine, NodeKind::kNvSwitch, kNoNode, 0) : kNoNode;
  const bool lacks_peers = below(5) == 0;
  for (int index = 0; index < gpu_count; ++index) {
    const std::vector<int> earlier = gpus_of(machine);
    const int gpu = add_gpu(machine, any_parent());
    if (below(10) == 0) machine.nodes[gpu].uplink.width = 4;
    if (lacks_peers) machine.nodes[gpu].gpu.p2p = Answer::kNo;
    machine.nodes[gpu].gpu.is_mig = below(40) == 0;
    if (hub != kNoNode && below(12) > 0) machine.links.push_back({LinkKind::kNvlink, gpu, hub, below(6) ? 12 : 7});
    for (const int other : earlier) {
      if (hub != kNoNode || below(5) >= 2 * wiring) continue;
      machine.links.push_back({LinkKind::kNvlink, gpu, other, 1 + below(3)});
    }
  }
  return machine;
}

}  // namespace sennit::topo::graph_tests
