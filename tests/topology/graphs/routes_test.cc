#include "topology/routes.h"

#include <set>

#include "topology/files/files.h"
#include "topology/graphs/machines.h"
#include "topology/samples.h"

namespace sennit::topo::graph_tests {
namespace {

TEST(Routes, PassSwitchesAndCpusAtTheirRates) {
  Machine machine;
  const int cpu = add_cpu(machine, "GenuineIntel", 85, 0), sibling = add_cpu(machine, "GenuineIntel", 85, 0);
  const int far = add_cpu(machine, "GenuineIntel", 85, 1);
  const int outer = add_switch(machine, cpu), inner = add_switch(machine, outer, 8);
  const int gpu = add_gpu(machine, outer), beside = add_gpu(machine, outer), closed = add_gpu(machine, outer);
  machine.nodes[closed].gpu.p2p = Answer::kNo;
  const int on_sibling = add_gpu(machine, sibling), on_far = add_gpu(machine, far);
  const struct {
    int to;
    Distance distance;
    double gbps;
    const char* bottleneck;
  } cases[] = {
      {gpu, Distance::kSelf, 0, ""},
      {beside, Distance::kPix, 24, "the PCIe link of GPU0 (generation 4, x16)"},
      {closed, Distance::kPix, 20, "the PCIe link of PCIe switch 0 (generation 4, x16)"},
      {add_gpu(machine, inner), Distance::kPxb, 12, "the PCIe link of PCIe switch 1 (generation 3, x16)"},
      {add_gpu(machine, cpu), Distance::kPhb, 20, "the PCIe link of PCIe switch 0 (generation 4, x16)"},
      {on_sibling, Distance::kSys, 20, "the PCIe link of PCIe switch 0 (generation 4, x16)"},
      {on_far, Distance::kSys, 10, "the link between CPU0 and CPU2 (10 GB/s)"},
  };
  const Routes routes(machine);
  for (const auto& each : cases) {
    SCOPED_TRACE(each.to);
    const Path path = routes.path(gpu, each.to);
    EXPECT_EQ(path.distance, each.distance);
    EXPECT_DOUBLE_EQ(path.gbps, each.gbps);
    EXPECT_EQ(path.is_staged, each.to == closed);
    EXPECT_EQ(routes.bottleneck(path).bottleneck, each.bottleneck);
  }
  EXPECT_EQ(routes.path(gpu, closed).nodes, (std::vector{gpu, outer, cpu, outer, closed}));
  // The NUMA nodes of a package share its link to the other, whose two directions are apart.
  EXPECT_DOUBLE_EQ(routes.sustain({{{gpu, on_far}, {on_sibling, on_far, 3}, {on_far, gpu}}}).gbps, 2.5);
}

TEST(Routes, TakeAGpusLinkToItsCpu) {
  Machine machine;
  for (int socket = 0; socket < 2; ++socket) {
    const int cpu = add_cpu(machine, "");
    machine.nodes[cpu].cpu.arch = "ppc64";
    machine.links.push_back({LinkKind::kNvlink, add_gpu(machine, cpu, 70, 8), cpu, 3});
  }
  const int nic = add_nic(machine, 0);
  EXPECT_DOUBLE_EQ(Routes(machine).path(1, 0).gbps, 66);
  EXPECT_DOUBLE_EQ(Routes(machine).path(1, 3).gbps, 32);
  EXPECT_FALSE(Routes(machine).gpu_direct(1, {nic, 0}).pays);
  machine.links[0] = {LinkKind::kC2c, 1, 0, 10, 44};
  EXPECT_DOUBLE_EQ(Routes(machine).path(0, 1).gbps, 440);
  EXPECT_TRUE(Routes(machine).gpu_direct(1, {nic, 0}).pays);
}

TEST(LinkRates, ReplaceMissingAndAbsurdFigures) {
  const struct {
    PciLink above, own;
    int sm;
    LinkRate switch_rate, gpu_rate;
  } cases[] = {
      {{16, 8}, {32, 4}, 90, {12, false}, {12, false}},
      {{2.5, 1}, {32, 0}, 90, {48, true}, {48, true}},
      {{}, {}, 80, {24, true}, {24, true}},
      {{}, {}, 0, {12, true}, {12, true}},
      {{8, 16}, {2.5, 16}, 121, {12, false}, {48, true}},
      {{5, 16}, {2.5, 8}, 70, {6, false}, {6, true}},
      {{0, 0, 0, 15.754}, {64, 16}, 100, {12, false}, {96, false}},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    Machine machine;
    add_gpu(machine, add_switch(machine, add_cpu(machine)), each.sm);
    machine.nodes[1].uplink = each.above;
    machine.nodes[2].uplink = each.own;
    for (const auto& [node, rate] : {std::pair(1, each.switch_rate), std::pair(2, each.gpu_rate)}) {
      EXPECT_NEAR(Routes(machine).uplink_rate(node).gbps, rate.gbps, 0.001);
      EXPECT_EQ(Routes(machine).uplink_rate(node).is_assumed, rate.is_assumed);
    }
  }
}

TEST(Ports, RealOnesWinAndShareTheirSlot) {
  Machine machine;
  const int cpu = add_cpu(machine), bridge = add_switch(machine, cpu), gpu = add_gpu(machine, bridge);
  EXPECT_EQ(Routes(machine).nearest_port(gpu).node, kNoNode);
  const auto expect_nearest = [&](int nic, const char* reason) {
    const Routes routes(machine);
    ASSERT_EQ(routes.nearest_port(gpu), (PortId{nic, 0}));
    const GpuDirect direct = routes.gpu_direct(gpu, {nic, 0});
    EXPECT_NE(direct.reason.find(reason), std::string::npos) << direct.reason;
    EXPECT_EQ(direct.pays, !routes.path(gpu, PortId{nic, 0}).is_staged);
  };
  const int veth = add_nic(machine, bridge, 50, LinkLayer::kEthernet);
  machine.nodes[veth].ports[0].is_virtual = true;
  expect_nearest(veth, "no RDMA");
  expect_nearest(add_nic(machine, cpu, 1.25, LinkLayer::kEthernet), "no RDMA");
  expect_nearest(add_nic(machine, add_cpu(machine)), "between NUMA nodes");
  const int on_cpu = add_nic(machine, cpu);
  add_nic(machine, bridge, 3.125);
  expect_nearest(on_cpu, "through the CPU");
  const int first = add_nic(machine, bridge), second = add_nic(machine, bridge);
  expect_nearest(first, "within PCIe switches");

  const Flow flows[] = {{gpu, first, 1, 0}, {cpu, second, 1, 0}};
  EXPECT_DOUBLE_EQ(Routes(machine).sustain(flows).gbps, 24);
  machine.nodes[first].bus_id = "0000:05:00.0";
  machine.nodes[second].bus_id = "0000:05:00.1";
  EXPECT_DOUBLE_EQ(Routes(machine).sustain(flows).gbps, 12);

  const int rail = Routes(machine).rail({second, 0});
  machine.nodes[first].ports[0].is_down = true;
  machine.nodes[gpu].gpu.gdr = Answer::kNo;
  expect_nearest(second, "does not let NICs");
  EXPECT_EQ(Routes(machine).rail({second, 0}), rail);
}

TEST(Ports, AreDealtOutOverGpusThatAreEquallyNear) {
  Machine machine;
  const int cpu = add_cpu(machine);
  for (int count = 0; count < 4; ++count) {
    add_gpu(machine, cpu);
    auto& ports = machine.nodes[add_nic(machine, cpu)].ports;
    ports.push_back(ports[0]);
  }
  const Routes routes(machine);
  std::set<int> cards;
  for (const int gpu : gpus_of(machine)) cards.insert(routes.nearest_port(gpu).node);
  EXPECT_EQ(cards.size(), 4U);
}

// The cells between GPUs, read here without the reader's help.
TEST(Routes, AgreeWithNvidiaSmi) {
  REQUIRE_REAL_MACHINES();
  int cells = 0;
  for (auto& row : test::read_rows(test::real_machine("EXPECTED.tsv"))) {
    if (!row["file"].starts_with("smi/")) continue;
    SCOPED_TRACE(row["file"]);
    const Machine machine = read_machine_file(test::real_machine(row["file"]));
    const Routes routes(machine);
    const std::vector<int> gpus = gpus_of(machine);
    std::ifstream file(test::real_machine(row["file"]));
    for (std::string line, cell; std::getline(file, line);) {
      std::istringstream words(line);
      if (!(words >> cell) || !cell.starts_with("GPU") || line.find(" X") == std::string::npos) continue;
      const int from = gpus.at(std::stoi(cell.substr(3)));
      for (const int to : gpus) {
        words >> cell;
        const Path path = routes.path(from, to);
        const std::string lanes = path.nvlinks > 0 ? std::to_string(path.nvlinks) : "";
        EXPECT_EQ(kDistanceNames[static_cast<int>(path.distance)] + lanes, cell == "SOC" ? "SYS" : cell) << line;
        ++cells;
      }
    }
  }
  EXPECT_GT(cells, 400);
}

}  // namespace
}  // namespace sennit::topo::graph_tests
