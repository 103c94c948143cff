// The <net> elements of NCCL's XML.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "topology/files/xml.h"

namespace sennit::topo {

class NcclPorts {
 public:
  explicit NcclPorts(const Xml& xml);

  // Of the <nic> elements in `holder`, leaving out those read before: NCCL lists a device that has no place under
  // every CPU.
  std::vector<Port> read(Element holder, int pci_class);

 private:
  void collect_names(Element element);

  const Xml& xml_;
  std::set<std::string_view> names_;                 // in the whole file
  std::map<std::string_view, std::set<int>> taken_;  // each name's "port" attributes so far
  int count_ = 0;
};

}  // namespace sennit::topo
