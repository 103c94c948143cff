// Which of a file's nodes are which of those detected.
#pragma once

#include <vector>

#include "topology/machine.h"

namespace sennit::topo {

struct Pairing {
  Pairing(const Machine& detected, const Machine& file);

  // By detected node: the file's node that is it, or kNoNode.
  std::vector<int> twins;
  // By detected NIC: the file's node for its card, or kNoNode. NCCL's files list a card's functions as one.
  std::vector<int> cards;
  // By the file's node: whether it is a twin.
  std::vector<bool> is_found;
  // Whether some GPUs have other bus ids than the file says, and were paired in order.
  bool is_by_order = false;
};

}  // namespace sennit::topo
