#include "selection/model/systems.h"

#include <stdexcept>

#include "collectives/gpu_model.h"
#include "topology/cluster.h"
#include "topology/files/files.h"

namespace sennit::gpu::published {
namespace {

using topo::LinkLayer;
using topo::NodeKind;

enum class Wiring : uint8_t { kSwitch, kAllPairs, kCubeMesh, kNoPeerAccess };

struct Server {
  int gpus;
  int sm;
  double pcie_gts;
  Wiring wiring;
  int nvlinks;        // to the switch, or to each peer
  int pcie_switches;  // GPUs and NICs are dealt out over them, or else over the CPUs
  int cpus;
  const char* cpu_vendor;
  int servers_in_domain = 1;
};

constexpr const char *kIntel = "GenuineIntel", *kAmd = "AuthenticAMD";
constexpr Server kDgx1{8, 70, 8, Wiring::kCubeMesh, 0, 4, 2, kIntel};
constexpr Server kHgxA100{8, 80, 16, Wiring::kSwitch, 12, 4, 2, kAmd};
constexpr Server kPolaris{4, 80, 16, Wiring::kAllPairs, 4, 0, 1, kAmd};
constexpr Server kHgxHopper{8, 90, 32, Wiring::kSwitch, 18, 8, 2, kIntel};
constexpr Server kNvl72Tray{4, 100, 32, Wiring::kSwitch, 18, 4, 2, "", 18};

struct System {
  const char* name_part;
  const char* site;
  Server server;
  int nics = 0;
  double nic_gbits = 0;
  LinkLayer layer = LinkLayer::kInfiniband;
};

// The first that matches counts. A network that is not stated is taken to be that of the maker's reference design.
constexpr System kSystems[] = {
    {"H100 SXM", "H100 cluster", kHgxHopper, 8, 400},
    {"Slingshot", "Polaris", kPolaris, 2, 200, LinkLayer::kRoce},  // the nearest to Slingshot
    {"Polaris", "Polaris", kPolaris, 2, 200, LinkLayer::kEthernet},
    {"AWS p5", "AWS", kHgxHopper, 32, 100, LinkLayer::kOtherRdma},
    {"a3-mega", "GCP", kHgxHopper, 8, 200, LinkLayer::kOtherRdma},  // its NICs run TCP and address the GPUs
    {"DGX A100", "DGX A100", kHgxA100, 8, 200},
    {"DGX-1", "DGX-1", kDgx1, 2, 100, LinkLayer::kRoce},
    {"OCI", "OCI", kHgxHopper, 16, 200, LinkLayer::kRoce},
    {"NVL72", "NVL72", kNvl72Tray, 4, 400},
    {"SXM4 80GB", "A100 80GB", kHgxA100},
    {"SXM4 40GB", "A100 40GB", kHgxA100},
    {"2080 Ti", "2080 Ti", {2, 75, 8, Wiring::kNoPeerAccess, 0, 0, 1, kIntel}},
    {"4090", "4090", {8, 89, 16, Wiring::kNoPeerAccess, 0, 0, 2, kAmd}},
    {"H200", "H200", kHgxHopper, 8, 400},
    {"H100 PCIe", "H100 PCIe", {2, 90, 32, Wiring::kAllPairs, 12, 0, 1, kIntel}},
};

// Two squares, fully linked inside and corner to corner, with six links on each GPU.
int cube_mesh_links(int a, int b) {
  if (a / 4 != b / 4) return b - a != 4 ? 0 : a < 2 ? 2 : 1;
  return (a ^ b) == 3 || (a % 4 == 2 && b % 4 == 3) ? 2 : 1;
}

void wire(const Server& server, const std::vector<int>& gpus, topo::Machine& machine) {
  const auto link = [&](int from, int to, int lanes) {
    if (lanes > 0) machine.links.push_back({topo::LinkKind::kNvlink, from, to, lanes, 0});
  };
  if (server.wiring == Wiring::kSwitch) {
    topo::Node fabric;
    fabric.kind = NodeKind::kNvSwitch;
    const int hub = machine.add(fabric);
    for (const int gpu : gpus) link(gpu, hub, server.nvlinks);
    return;
  }
  for (int a = 0; a < server.gpus; ++a) {
    for (int b = a + 1; b < server.gpus; ++b) {
      link(gpus[a], gpus[b], server.wiring == Wiring::kCubeMesh ? cube_mesh_links(a, b) : server.nvlinks);
    }
  }
}

topo::Machine machine_of(const System& system, const std::string& domain) {
  const Server& server = system.server;
  topo::Machine machine;
  std::vector<int> holders;
  // Adds `count` nodes, dealt out over the holders.
  const auto deal = [&](NodeKind kind, int count, auto fill_in) {
    std::vector<int> added;
    for (int i = 0; i < count; ++i) {
      topo::Node node;
      node.kind = kind;
      if (!holders.empty()) {
        node.parent = holders[i * holders.size() / count];
        node.uplink = {server.pcie_gts, 16, 16, 0};
      }
      fill_in(node, i);
      added.push_back(machine.add(node));
    }
    return added;
  };
  holders = deal(NodeKind::kCpu, server.cpus, [&](topo::Node& node, int i) {
    node.cpu.numa = node.cpu.package = i;
    node.cpu.vendor = server.cpu_vendor;
  });
  if (server.pcie_switches > 0) holders = deal(NodeKind::kPciSwitch, server.pcie_switches, [](topo::Node&, int) {});
  const std::vector<int> gpus = deal(NodeKind::kGpu, server.gpus, [&](topo::Node& node, int i) {
    node.gpu.index = i;
    node.gpu.sm = server.sm;
    node.gpu.domain = domain;
    if (server.wiring == Wiring::kNoPeerAccess) node.gpu.p2p = topo::Answer::kNo;
  });
  deal(NodeKind::kNic, system.nics, [&](topo::Node& node, int i) {
    node.ports.push_back({"net" + std::to_string(i), 1, system.nic_gbits / 8, system.layer});
  });
  wire(server, gpus, machine);
  topo::finish(machine, system.name_part);
  return machine;
}

}  // namespace

Hardware hardware_of(const std::string& name, int nodes, int gpus) {
  for (const System& system : kSystems) {
    if (name.find(system.name_part) == std::string::npos) continue;
    const int in_domain = system.server.servers_in_domain;
    topo::Cluster cluster;
    for (int node = 0; node < nodes; ++node) {
      if (node == 0 || (in_domain > 1 && node % in_domain == 0)) {
        const topo::Machine machine =
            machine_of(system, in_domain > 1 ? "rack " + std::to_string(node / in_domain) : "");
        cluster.kinds.push_back({machine, machine.all_of(NodeKind::kGpu)});
        cluster.kinds.back().gpus.resize(gpus / nodes);
      }
      cluster.machines.push_back(static_cast<int>(cluster.kinds.size()) - 1);
    }
    return {system.site, topo::Graphs(cluster, kNetworkLayout.collective_channels).capacity(),
            system.server.wiring != Wiring::kNoPeerAccess && (nodes == 1 || system.server.pcie_switches > 0),
            system.server.wiring == Wiring::kSwitch && system.server.sm >= 90};
  }
  throw std::runtime_error("systems.cc does not describe " + name);
}

}  // namespace sennit::gpu::published
