#include "topology/command/output.h"

namespace sennit::topo::command_tests {

std::string output_of(const std::string& script) {
  const test::Outcome outcome = test::run(script);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

std::string topo_on(const Machine& machine, const std::string& flags) {
  return "cat >machine.json <<'END'\n" + to_json(machine) + "\nEND\nsennit topo machine.json " + flags;
}

Node& node_called(Machine& machine, const std::string& label) {
  for (int node = 0; node < static_cast<int>(machine.nodes.size()); ++node) {
    if (machine.label(node) == label) return machine.nodes[node];
  }
  throw std::runtime_error("the fixture has no " + label);
}

}  // namespace sennit::topo::command_tests
