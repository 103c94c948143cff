// The parts of the reader of hwloc's XML, formats 1 to 3.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "topology/files/xml.h"

namespace sennit::topo {

// The value of the object's <info name="NAME">.
inline std::string_view info_of(Element object, const char* name) {
  return text_of(object.find_child_by_attribute("info", "name", name), "value");
}

// Adds a node for each NUMA node that has CPUs of its own, or for each package if there is none.
class HwlocCpus {
 public:
  HwlocCpus(const Xml& xml, Machine& machine);

  // The node nearest to an object that has a "cpuset". A NUMA node without CPUs is added here, when first needed.
  int node_near(Element object);
  // Whether the object has CPUs of several nodes.
  bool spans_nodes(Element object) const;

 private:
  void collect(Element parent);
  void add_domains(const std::vector<Element>& domains);
  void describe_packages();
  void add_caches();

  const Xml& xml_;
  Machine& machine_;
  std::vector<Element> numa_nodes_, packages_, caches_;
  int cache_level_ = 0;
  std::vector<int> owners_;     // nodes by CPU
  std::map<int, int> by_numa_;  // nodes by NUMA number
};

// What may stand in a matrix of distances, by "gp_index": the node of a GPU, a package or a NUMA node, or this.
using HwlocObjects = std::map<std::string_view, int>;
inline constexpr int kAnyNvSwitch = -2;

// NVLink and xGMI, from the matrices of bandwidths.
void read_hwloc_links(const Xml& xml, const HwlocObjects& objects, Machine& machine);

}  // namespace sennit::topo
