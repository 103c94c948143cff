// The fields of Sennit's JSON, listed once for the writer and the reader. Names here are released: never change one.
#pragma once

#include <span>
#include <string>

#include "topology/files/source.h"
#include "topology/machine.h"

namespace sennit::topo {

inline constexpr const char* kJsonFormat = "sennit-topology";
inline constexpr int kJsonVersion = 1;

// The document begins at `start`, and text after its end is ignored. What this returns is not yet finished.
Machine read_json(const Source& source, size_t start);

// In the order of the enumerators.
inline constexpr const char* kNodeKindNames[] = {"cpu", "host_bridge", "pci_switch", "gpu",
                                                 "nic", "nvswitch",    "unknown"};
inline constexpr const char* kLinkKindNames[] = {"nvlink", "xgmi", "c2c"};
inline constexpr const char* kLinkLayerNames[] = {"unknown", "ethernet", "roce", "infiniband", "other_rdma"};
inline constexpr const char* kAnswerNames[] = {"unknown", "no", "yes"};

inline std::span<const char* const> names_of(NodeKind) { return kNodeKindNames; }
inline std::span<const char* const> names_of(LinkKind) { return kLinkKindNames; }
inline std::span<const char* const> names_of(LinkLayer) { return kLinkLayerNames; }
inline std::span<const char* const> names_of(Answer) { return kAnswerNames; }

// Each calls `field(name, member)` for the members of a type. A field is left out where it has its default.
void list_fields(const PciLink*, auto field) {
  field("gts", &PciLink::gts);
  field("width", &PciLink::width);
  field("most_width", &PciLink::most_width);
  field("total_gbps", &PciLink::total_gbps);
}

void list_fields(const Cache*, auto field) {
  field("cpus", &Cache::cpus);
  field("bytes", &Cache::bytes);
}

void list_fields(const Cpu*, auto field) {
  field("numa", &Cpu::numa);
  field("package", &Cpu::package);
  field("cpus", &Cpu::cpus);
  field("arch", &Cpu::arch);
  field("vendor", &Cpu::vendor);
  field("family", &Cpu::family);
  field("model", &Cpu::model);
  field("caches", &Cpu::caches);
}

void list_fields(const Gpu*, auto field) {
  field("index", &Gpu::index);
  field("sm", &Gpu::sm);
  field("gcn", &Gpu::gcn);
  field("uuid", &Gpu::uuid);
  field("domain", &Gpu::domain);
  field("gdr", &Gpu::gdr);
  field("p2p", &Gpu::p2p);
  field("is_mig", &Gpu::is_mig);
  field("dead_nvlinks", &Gpu::dead_nvlinks);
}

void list_fields(const Port*, auto field) {
  field("name", &Port::name);
  field("number", &Port::number);
  field("gbps", &Port::gbps);
  field("layer", &Port::layer);
  field("gdr", &Port::gdr);
  field("is_down", &Port::is_down);
  field("is_virtual", &Port::is_virtual);
}

void list_fields(const Node*, auto field) {
  field("kind", &Node::kind);
  field("parent", &Node::parent);
  field("bus_id", &Node::bus_id);
  field("model", &Node::model);
  field("vendor_id", &Node::vendor_id);
  field("device_id", &Node::device_id);
  field("uplink", &Node::uplink);
  field("cpu", &Node::cpu);
  field("gpu", &Node::gpu);
  field("ports", &Node::ports);
}

void list_fields(const Link*, auto field) {
  field("kind", &Link::kind);
  field("from", &Link::from);
  field("to", &Link::to);
  field("lanes", &Link::lanes);
  field("lane_gbps", &Link::lane_gbps);
}

void list_fields(const Machine*, auto field) {
  field("name", &Machine::name);
  field("nodes", &Machine::nodes);
  field("links", &Machine::links);
  field("remarks", &Machine::remarks);
}

}  // namespace sennit::topo
