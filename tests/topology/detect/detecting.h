// What the tests of detection share.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/text.h"
#include "topology/detect/detect.h"
#include "topology/detect/stand_in_machine.h"
#include "topology/files/files.h"
#include "topology/samples.h"

namespace sennit::topo::detect_tests {

using test::StandInMachine;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Texts = std::vector<std::string>;
using Settings = std::map<std::string, std::string>;

inline constexpr const char* kMissingLibrary = "libsennit-lacks-this.so";
inline constexpr Libraries kStandIns{.nvml = SENNIT_NVML_STAND_IN, .verbs = SENNIT_VERBS_STAND_IN};

// Sets variables while it lives; an empty value unsets one. The user's own topology files are kept out.
class WithVariables {
 public:
  explicit WithVariables(Settings values, Settings defaults = {}) {
    values.merge(defaults);
    values.insert({{"SENNIT_TOPO_FILE", ""}, {"NCCL_TOPO_FILE", ""}});
    for (const auto& [name, value] : values) {
      const char* before = std::getenv(name.c_str());
      before_[name] = before != nullptr ? before : "";
      set(name, value);
    }
  }
  WithVariables(const WithVariables&) = delete;
  ~WithVariables() {
    for (const auto& [name, value] : before_) set(name, value);
  }

 private:
  static void set(const std::string& name, const std::string& value) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }

  Settings before_;
};

// Verbs opens every RDMA device, unless `changes` says otherwise.
inline Machine detect(const StandInMachine& system, const Settings& changes = {},
                      const Libraries& libraries = kStandIns) {
  Settings defaults = system.variables();
  for (const Node& node : system.machine().nodes) {
    for (const Port& port : node.ports) defaults["VERBS_STAND_IN_DEVICES"] += port.name + ' ';
  }
  const WithVariables variables(changes, defaults);
  return detect_machine(libraries);
}

inline Machine read_fixture(const char* name) { return read_machine_file(test::fixture(name)); }

inline Node& gpu_at(Machine& machine, int ordinal) { return machine.nodes[machine.all_of(NodeKind::kGpu).at(ordinal)]; }

template <class Fact>
std::vector<Fact> of_each_gpu(const Machine& machine, Fact Gpu::*fact) {
  std::vector<Fact> facts;
  for (const int gpu : machine.all_of(NodeKind::kGpu)) facts.push_back(machine.nodes[gpu].gpu.*fact);
  return facts;
}

// As "GPU0 - NVSwitch x18", sorted.
inline Texts links_of(const Machine& machine) {
  Texts texts;
  for (const Link& link : machine.links) {
    const std::string from = machine.label(link.from), to = machine.label(link.to);
    texts.push_back(fmt::format("{} - {} x{}", std::min(from, to), std::max(from, to), link.lanes));
  }
  std::sort(texts.begin(), texts.end());
  return texts;
}

// Each GPU and RDMA device with the switches and the NUMA node above it, as "GPU0 < PCIe switch ... < CPU0", sorted.
inline Texts places_of(const Machine& machine) {
  Texts texts;
  for (int node = 0; node < static_cast<int>(machine.nodes.size()); ++node) {
    const Node& self = machine.nodes[node];
    const auto is_rdma = [](const Port& port) { return port.layer != LinkLayer::kEthernet && !port.is_virtual; };
    if (self.kind != NodeKind::kGpu && std::none_of(self.ports.begin(), self.ports.end(), is_rdma)) continue;
    std::string& text = texts.emplace_back(self.kind == NodeKind::kGpu ? machine.label(node) : self.bus_id);
    for (int above = self.parent; above != kNoNode; above = machine.nodes[above].parent) {
      if (machine.nodes[above].kind != NodeKind::kHostBridge) text += " < " + machine.label(above);
    }
  }
  std::sort(texts.begin(), texts.end());
  return texts;
}

}  // namespace sennit::topo::detect_tests
