// The best path between any two devices of a machine, and what the paths carry together.
#pragma once

#include <compare>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "topology/link_rates.h"
#include "topology/machine.h"

namespace sennit::topo {

// From the nearest, in nvidia-smi's terms.
enum class Distance : uint8_t {
  kSelf,
  kNvlink,  // or xGMI: direct, or through the NVSwitch
  kPix,     // through one PCIe switch
  kPxb,     // through several
  kPhb,     // through a host bridge
  kNode,    // between host bridges of one NUMA node
  kSys,     // between NUMA nodes
};
inline constexpr const char* kDistanceNames[] = {"X", "NV", "PIX", "PXB", "PHB", "NODE", "SYS"};

// GB/s of payload, and what limits it, for people: "the PCIe link of GPU3 (generation 3, x8)".
struct Rate {
  double gbps = 0;
  std::string bottleneck;
};

// One direction of one link: what paths contend for.
struct Wire {
  enum Kind : uint8_t {
    kUp,    // the PCIe link of node `a`, towards the CPU
    kDown,  // and back
    kLink,  // Machine::links[a], out of node `b`
    kCpus,  // from CPU `a` to CPU `b`
    kSend,  // port `b` of NIC `a`
    kReceive,
  };
  Kind kind = kUp;
  int a = 0;
  int b = 0;
  bool is_port() const { return kind >= kSend; }
  auto operator<=>(const Wire&) const = default;
};

struct Crossing {
  Wire wire;
  int cost = kPlainCost;
};

struct Path {
  Distance distance = Distance::kSelf;
  int nvlinks = 0;         // the fewest on any hop, at Distance::kNvlink
  std::vector<int> nodes;  // from end to end
  double gbps = 0;
  bool is_staged = false;  // in host memory, for want of peer access or GPUDirect
  std::vector<Crossing> crossings;
};

struct PortId {
  int node = kNoNode;
  int port = 0;  // its place in Node::ports
  bool operator==(const PortId&) const = default;
};

// Whether a NIC should address a GPU's memory itself, and why.
struct GpuDirect {
  bool pays = false;
  std::string reason;
};

struct Flow {
  int from;
  int to;
  double weight = 1;
  int port = -1;  // if one end is a NIC, the port by which the flow goes on into the network
};

// Whether the port reads and writes memory itself. One of an unknown kind is taken to.
inline bool has_rdma(const Port& port) { return port.layer != LinkLayer::kEthernet && !port.is_virtual; }

// Arguments are nodes. The machine must outlive it.
class Routes {
 public:
  explicit Routes(const Machine& machine);

  const Machine& machine() const { return machine_; }
  // Between GPUs, NICs and CPUs. It passes through no other GPU.
  Path path(int from, int to, int port = -1) const;
  // Out into the network.
  Path path(int gpu, PortId port) const { return path(gpu, port.node, port.port); }
  Rate bottleneck(const Path& path) const;
  // The greatest rate such that all flows can run at once, each at that rate times its weight.
  // 0 if they cross no link.
  Rate sustain(std::span<const Flow> flows) const;

  // The ports that are up and of the best sort there is: RDMA, else Ethernet, else virtual.
  const std::vector<PortId>& usable_ports() const { return usable_ports_; }
  // The port's number among those of that sort, the ones that are down included: alike machines wire equal numbers to
  // one switch. -1 if it is not usable.
  int rail(PortId port) const;
  // Those usable ports that are nearest to the GPU, all equally.
  const std::vector<PortId>& near_ports(int gpu) const { return places_[gpu].near_ports; }
  // Of the usable ports; GPUs that are equally near to several are dealt out over them. kNoNode if there is none.
  PortId nearest_port(int gpu) const { return places_[gpu].nearest_port; }
  GpuDirect gpu_direct(int gpu, PortId port) const;

  // The rates in use. link_rates.h has those of a Link, a Port and a pair of CPUs.
  LinkRate uplink_rate(int node) const { return uplinks_[node]; }
  LinkRate rate(const Wire& wire) const;
  // As Rate::bottleneck.
  std::string describe(const Wire& wire) const;

 private:
  static constexpr int kNoLink = -1;
  struct Place {
    int depth = 0;
    int cpu = kNoNode;
    int slot = kNoNode;    // the function that stands for all those of its card
    int socket = kNoNode;  // the CPU that stands for all those of its package
    int switch_link = kNoLink;
    int cpu_link = kNoLink;
    std::vector<PortId> near_ports;
    PortId nearest_port;
  };

  void find_cards_and_sockets();
  void find_ports();
  int common_ancestor(int a, int b) const;
  Distance pci_distance(int a, int b) const;
  bool cross_nvlink(int from, int to, Path& path) const;
  void cross_pci(int from, int to, Path& path) const;
  int climb(int from, int top, int cost, Path& path) const;
  bool is_staged(int from, int to, int port) const;
  // Null if GPUDirect pays.
  const char* gpu_direct_obstacle(int gpu, PortId port) const;

  const Machine& machine_;
  std::vector<LinkRate> uplinks_;
  std::vector<Place> places_;
  std::map<std::pair<int, int>, int> gpu_links_;  // by their ends, the lesser first
  std::vector<PortId> usable_ports_;
  std::vector<int> rails_;  // of each
};

}  // namespace sennit::topo
