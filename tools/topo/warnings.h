// What is wrong with a machine, or holds it back.
#pragma once

#include <string>
#include <vector>

namespace sennit::command::view {

struct Survey;

struct Warning {
  std::string kind;  // promised by docs/topo.md
  std::string cause;
  std::string remedy;
  std::vector<int> nodes;
  std::vector<std::string> devices;  // the nodes' names, or their ports'

  // The devices, the cause and the remedy.
  std::string text() const;
};

// Those that say the same of several devices are one. Of the GPUs, only the chosen get any.
std::vector<Warning> find_warnings(const Survey& survey);

// The parts of that. Each warning is for one device, whose name may be left to its node.
std::vector<Warning> check_pcie(const Survey& survey);
std::vector<Warning> check_gpus(const Survey& survey);
std::vector<Warning> check_network(const Survey& survey);

}  // namespace sennit::command::view
