// Turns links as files list them, from one end or both and in several parts, into one Link for each pair.
#pragma once

#include <map>
#include <utility>

#include "topology/machine.h"

namespace sennit::topo {

class LinkTally {
 public:
  explicit LinkTally(Machine& machine) : machine_(machine) {}

  // The machine's NVSwitch, which is added at first use.
  int nvswitch();
  // Lanes as seen from `link.from`.
  void add(const Link& link);
  // Appends the links to the machine. Where two ends disagree, the lesser holds.
  void settle();

 private:
  Machine& machine_;
  int nvswitch_ = kNoNode;
  std::map<std::pair<int, int>, Link> seen_;
};

}  // namespace sennit::topo
