// Runs the checks on a stand-in machine.
#pragma once

#include <gmock/gmock.h>

#include "doctor/checks/checks.h"
#include "topology/detect/detecting.h"
#include "topology/files/files.h"
#include "topology/samples.h"

namespace sennit::command::doctor {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline void PrintTo(const Finding& finding, std::ostream* out) {
  *out << "level " << static_cast<int>(finding.level) << ": " << finding.text << " -> " << finding.remedy;
}

// Also holds every finding that is not good news to having a remedy.
inline testing::Matcher<const Finding&> Is(Level level, const std::string& text) {
  return testing::Truly([=](const Finding& finding) {
    return finding.level == level && finding.text.find(text) != std::string::npos &&
           finding.remedy.empty() == (level <= Level::kPassed);
  });
}
inline testing::Matcher<const Findings&> Only(Level level, const std::string& text = "") {
  return ElementsAre(Is(level, text));
}

// Four GPUs on NVLink, and an InfiniBand port beside each two.
inline topo::Machine two_rails() { return topo::read_machine_file(test::fixture("two-rail.xml")); }
// Eight GPUs on PCIe, and no NIC.
inline topo::Machine pcie_server() { return topo::read_machine_file(test::fixture("pcie.xml")); }

template <class Change>
topo::Machine changed(topo::Machine machine, topo::NodeKind kind, const Change& change) {
  for (const int node : machine.all_of(kind)) change(machine.nodes[node]);
  return machine;
}

inline topo::Machine without_gpus(topo::Machine machine) {
  std::vector<bool> is_gpu(machine.nodes.size());
  for (const int gpu : machine.all_of(topo::NodeKind::kGpu)) is_gpu[gpu] = true;
  machine.drop(is_gpu);
  return machine;
}

struct Clinic : test::StandInMachine {
  using StandInMachine::StandInMachine;

  // `adjust` can change what does not come from files.
  Findings check(
      const std::string& name, const topo::detect_tests::Settings& changes = {},
      const std::function<void(Subject&)>& adjust = [](Subject&) {}) const {
    topo::detect_tests::Settings defaults = variables();
    defaults["VERBS_STAND_IN_DEVICES"] = "mlx5_0 mlx5_1";
    const topo::detect_tests::WithVariables set(changes, defaults);
    Subject subject(libraries);
    subject.context = context;
    adjust(subject);
    Findings found = check_machine(subject);
    std::erase_if(found, [&](const Finding& one) { return one.check != name; });
    return found;
  }

  topo::Libraries libraries = topo::detect_tests::kStandIns;
  Context context;
};

}  // namespace sennit::command::doctor
