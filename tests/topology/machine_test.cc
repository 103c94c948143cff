#include "topology/machine.h"

#include <gmock/gmock.h>

#include "topology/samples.h"

namespace sennit::topo {
namespace {

TEST(Machine, ListsGpusByIndexAndFindsTheirCpus) {
  Machine machine;
  const auto add = [&](NodeKind kind, int parent, int index) {
    Node node;
    node.kind = kind;
    node.parent = parent;
    node.gpu.index = index;
    return machine.add(node);
  };
  const int near = add(NodeKind::kCpu, kNoNode, -1), far = add(NodeKind::kCpu, kNoNode, -1);
  const int second = add(NodeKind::kGpu, add(NodeKind::kPciSwitch, near, -1), 1), first = add(NodeKind::kGpu, far, 0);
  EXPECT_THAT(machine.all_of(NodeKind::kGpu), testing::ElementsAre(first, second));
  EXPECT_EQ(machine.label(machine.cpu_of(first)), "CPU1");
  EXPECT_EQ(machine.label(machine.cpu_of(second)), "CPU0");
  EXPECT_EQ(machine.find_bus_id(""), kNoNode);
}

}  // namespace
}  // namespace sennit::topo
