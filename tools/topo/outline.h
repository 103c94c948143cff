// The PCIe tree as people see it, in the terminal or in the picture: put into words, with repetitions folded.
#pragma once

#include <string>
#include <vector>

#include "topo/survey.h"

namespace sennit::command::view {

// A node, one of a NIC's ports, or a run of like interfaces.
struct Item {
  int node;  // the first, of a run
  topo::NodeKind kind;
  std::string name;
  std::string bus_id;
  std::string uplink;
  std::vector<std::string> facts;  // none is empty
  std::string detail;              // for the terminal only: a GPU's links, or the ends of a run
  std::vector<int> warnings;       // their numbers, from 1
  bool is_idle = false;            // down, virtual or not chosen
  std::vector<Item> children;
};

// One for each CPU, by socket and NUMA node.
std::vector<Item> outline(const Survey& survey);

// "1, 3".
std::string warning_numbers(const Item& item);

}  // namespace sennit::command::view
