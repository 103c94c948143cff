// One machine's devices and links, whether detected or read from a file. Plain data.
//
// Rates are in GB/s (10^9 bytes), each way. Zero, -1 and empty stand for "not known".
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sennit::topo {

inline constexpr int kNoNode = -1;

enum class NodeKind : uint8_t {
  kCpu,         // a NUMA node
  kHostBridge,  // a PCIe root complex, where the source tells them apart
  kPciSwitch,   // a whole switch: its upstream and downstream ports are not nodes
  kGpu,
  kNic,       // a PCI function, or the holder of interfaces that have none
  kNvSwitch,  // all of the machine's switches as one
  kUnknown,   // a PCI function of which a partial file gives only the place
};

// To the parent. Where the source knows only one state, it fills `gts` and `width`.
struct PciLink {
  double gts = 0;  // transfers a lane, as 8 for generation 3. An idle GPU's lowered speed is not recorded.
  int width = 0;
  int most_width = 0;     // that the device could have
  double total_gbps = 0;  // raw, from a source that gives this and not its factors
  bool operator==(const PciLink&) const = default;
};

struct Cache {
  std::string cpus;  // as "0-7,64-71"
  uint64_t bytes = 0;
  bool operator==(const Cache&) const = default;
};

struct Cpu {
  int numa = -1;  // the system's number
  int package = -1;
  std::string cpus;    // as "0-15,32-47"
  std::string arch;    // "x86_64", "arm64" or "ppc64"
  std::string vendor;  // as CPUID gives it: "GenuineIntel"
  int family = 0;      // with the extended part added, as 25 for Zen 3
  int model = 0;
  std::vector<Cache> caches;  // of the last level
  bool operator==(const Cpu&) const = default;
};

enum class Answer : uint8_t { kUnknown, kNo, kYes };

struct Gpu {
  int index = -1;                 // as nvidia-smi numbers it. Unique, and always set in a finished machine.
  int sm = 0;                     // NVIDIA's compute capability, as 90
  std::string gcn;                // AMD's architecture, as "gfx942"
  std::string uuid;               // as "GPU-..."
  std::string domain;             // names its NVLink domain, if that may span machines
  Answer gdr = Answer::kUnknown;  // whether NICs can address its memory
  Answer p2p = Answer::kUnknown;  // whether it can address other GPUs over PCIe
  bool is_mig = false;            // partitioned, so it has no peers
  int dead_nvlinks = 0;           // that it has and that are down
  bool operator==(const Gpu&) const = default;
};

enum class LinkLayer : uint8_t { kUnknown, kEthernet, kRoce, kInfiniband, kOtherRdma };

// What users call a NIC.
struct Port {
  std::string name;  // "mlx5_0" or "eth0"
  int number = 0;    // within a verbs device, from 1
  double gbps = 0;   // the line rate: 25 for 200 Gbit/s
  LinkLayer layer = LinkLayer::kUnknown;
  Answer gdr = Answer::kUnknown;
  bool is_down = false;
  bool is_virtual = false;  // a bridge, a veth or the like
  bool operator==(const Port&) const = default;
};

struct Node {
  NodeKind kind = NodeKind::kUnknown;
  int parent = kNoNode;  // in the PCIe tree, and earlier in the list. CPUs and the NVSwitch have none.
  std::string bus_id;    // in lower case, as "0000:3b:00.0"
  std::string model;     // for people
  uint16_t vendor_id = 0;
  uint16_t device_id = 0;
  PciLink uplink;
  Cpu cpu;  // these three by kind
  Gpu gpu;
  std::vector<Port> ports;  // at least one
  bool operator==(const Node&) const = default;
};

enum class LinkKind : uint8_t { kNvlink, kXgmi, kC2c };

// A link outside the PCIe tree: from a GPU to a GPU, the NVSwitch or a CPU. Each pair is listed once.
struct Link {
  LinkKind kind = LinkKind::kNvlink;
  int from = kNoNode;
  int to = kNoNode;
  int lanes = 0;
  double lane_gbps = 0;  // raw, where the source gives it; else it follows from the GPU's generation
  bool operator==(const Link&) const = default;
};

struct Machine {
  std::string name;
  std::vector<Node> nodes;
  std::vector<Link> links;
  std::vector<std::string> remarks;  // what the source left out, and what was assumed instead

  int add(Node node);
  // Removes the devices marked, by node, with their links, and the bridges and the NVSwitch that then join nothing.
  void drop(const std::vector<bool>& is_absent);
  // In the list's order, except that GPUs come by index.
  std::vector<int> all_of(NodeKind kind) const;
  int find_bus_id(const std::string& bus_id) const;
  // The CPU at the top of the node's PCIe tree.
  int cpu_of(int node) const;
  // "GPU3", "mlx5_0", "CPU1", "NVSwitch", "PCIe switch 0000:17:00.0".
  std::string label(int node) const;
  bool operator==(const Machine&) const = default;
};

}  // namespace sennit::topo
