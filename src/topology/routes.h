// The best path between any two devices of a machine, and what the paths carry together.
#pragma once

#include <span>
#include <string>
#include <vector>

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

struct Path {
  Distance distance = Distance::kSelf;
  int nvlinks = 0;         // the fewest on any hop, at Distance::kNvlink
  std::vector<int> nodes;  // from end to end
  double gbps = 0;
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
};

// Arguments are nodes. The machine must outlive it.
class Routes {
 public:
  explicit Routes(const Machine& machine);

  const Machine& machine() const { return machine_; }
  // Between GPUs, NICs and CPUs. It passes through no other GPU.
  Path path(int from, int to) const;
  // The greatest rate such that all flows can run at once, each at that rate times its weight.
  Rate sustain(std::span<const Flow> flows) const;
  // Of the usable ports; GPUs that are equally near to several are dealt out over them. kNoNode if there is none.
  PortId nearest_port(int gpu) const;
  GpuDirect gpu_direct(int gpu, PortId port) const;

 private:
  const Machine& machine_;
};

}  // namespace sennit::topo
