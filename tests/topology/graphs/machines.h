// Machines for the tests of routes and graphs.
#pragma once

#include <string>
#include <vector>

#include "topology/machine.h"

namespace sennit::topo::graph_tests {

// Each returns the new node. PCIe links are x16.
int add_cpu(Machine& machine, const std::string& vendor = "AuthenticAMD", int model = 1, int package = -1);
int add_switch(Machine& machine, int parent, double gts = 16);
int add_gpu(Machine& machine, int parent, int sm = 80, double gts = 16);
int add_nic(Machine& machine, int parent, double gbps = 25, LinkLayer layer = LinkLayer::kInfiniband);

Machine read_fixture(const std::string& name);
std::vector<int> gpus_of(const Machine& machine);
// Those whose bit is set.
std::vector<int> gpus_of(const Machine& machine, unsigned mask);
// `count` A100 on one CPU and an NVSwitch, each with a NIC under a switch of its own.
Machine switched_machine(int count);
// Any PCIe tree, NICs and NVLinks, some of them slow or missing. Every figure is stated.
Machine random_machine(unsigned seed, int gpu_count);

}  // namespace sennit::topo::graph_tests
