#include "topology/rings.h"

#include <algorithm>
#include <set>

#include "topology/files/files.h"
#include "topology/graphs/checker.h"
#include "topology/graphs/machines.h"
#include "topology/samples.h"

namespace sennit::topo::graph_tests {
namespace {

constexpr double kRounding = 1e-4;

void expect_sound(const Machine& machine, const std::vector<int>& gpus, const Rings& rings) {
  // Rings through an assumed port name none, so the checker would close them.
  if (rings.span == Span::kManyMachines && rings.rings[0].entry.node == kNoNode) return;
  EXPECT_EQ(fault_in(machine, gpus, rings.rings), "");
  double sum = 0;
  for (const Ring& ring : rings.rings) sum += ring.gbps;
  EXPECT_NEAR(sum, rings.total.gbps, kRounding);
  EXPECT_LE(rings.total.gbps, rings.cut_bound_gbps);
  const bool crosses = std::set(gpus.begin(), gpus.end()).size() > 1 || rings.span == Span::kManyMachines;
  EXPECT_EQ(rings.total.gbps > 0, crosses);
  EXPECT_EQ(!rings.total.bottleneck.empty(), crosses);
}

Rings checked_rings(const Machine& machine, const std::vector<int>& gpus, Span span = Span::kOneMachine) {
  Rings rings = search_rings(Routes(machine), gpus, span);
  expect_sound(machine, gpus, rings);
  for (size_t at = 1; at < rings.rings.size(); ++at) EXPECT_GE(rings.rings[at - 1].gbps, rings.rings[at].gbps);
  return rings;
}

Rings checked_equal_rings(const Machine& machine, const std::vector<int>& gpus, int most) {
  Rings rings = equal_rings(Routes(machine), gpus, Span::kOneMachine, most);
  expect_sound(machine, gpus, rings);
  EXPECT_LE(std::ssize(rings.rings), most);
  EXPECT_EQ(rings.rings.front().gbps, rings.rings.back().gbps);
  return rings;
}

TEST(RingChecker, CatchesOverbookedAndBrokenRings) {
  for (const char* name : {"dgx1.xml", "nvswitch.xml", "pcie.xml", "two-rail.xml"}) {
    SCOPED_TRACE(name);
    const Machine machine = read_fixture(name);
    const std::vector<int> gpus = gpus_of(machine);
    const Span span = machine.all_of(NodeKind::kNic).size() == 2 ? Span::kManyMachines : Span::kOneMachine;
    const std::vector<Ring> sound = checked_rings(machine, gpus, span).rings;
    std::vector<Ring> rings = sound;
    rings[0].gbps *= 1.001;
    EXPECT_NE(fault_in(machine, gpus, rings).find("is booked"), std::string::npos);
    rings = sound;
    rings.push_back(rings.back());
    EXPECT_NE(fault_in(machine, gpus, rings).find("is booked"), std::string::npos);
    rings = sound;
    rings[0].order[1] = rings[0].order[0];
    EXPECT_EQ(fault_in(machine, gpus, rings), "a ring does not visit each rank once");
  }
}

TEST(Rings, FillTheLinksOfTheFixtures) {
  const struct {
    const char* name;
    Span span;
    double gbps;
    size_t most_rings;
    const char* bottleneck;
  } cases[] = {
      {"dgx1.xml", Span::kOneMachine, 6 * 22, 6, "the NVLink between"},
      {"dgx1.xml", Span::kManyMachines, 4 * 12, 4, "(generation 3, x16)"},
      {"nvswitch.xml", Span::kOneMachine, 18 * 20.6, 1, "and NVSwitch (18 x 20.6 GB/s)"},
      {"nvswitch.xml", Span::kManyMachines, 18 * 20.6, 8, "NVSwitch"},
      {"pcie.xml", Span::kOneMachine, 10, 1, "the link between CPU0 and CPU1 (10 GB/s)"},
      {"pcie.xml", Span::kManyMachines, 10, 1, "one of 100 Gbit/s is assumed"},
      {"two-rail.xml", Span::kOneMachine, 12 * 20, 6, "(4 x 20 GB/s)"},
      {"two-rail.xml", Span::kManyMachines, 2 * 24, 2, "(generation 4, x16)"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.name);
    const Machine machine = read_fixture(each.name);
    const Rings rings = checked_rings(machine, gpus_of(machine), each.span);
    EXPECT_NEAR(rings.total.gbps, each.gbps, kRounding);
    EXPECT_NEAR(rings.cut_bound_gbps, each.gbps, kRounding);
    EXPECT_LE(rings.rings.size(), each.most_rings);
    EXPECT_NE(rings.total.bottleneck.find(each.bottleneck), std::string::npos) << rings.total.bottleneck;
  }
}

TEST(Rings, CarryAtLeastNcclsOnRealMachines) {
  REQUIRE_REAL_MACHINES();
  int compared = 0;
  for (auto& row : test::read_rows(test::real_machine("EXPECTED.tsv"))) {
    SCOPED_TRACE(row["file"]);
    if (row["gpus"].empty() || row["gpus"] == "0") continue;
    const Machine machine = read_machine_file(test::real_machine(row["file"]));
    const Rings inside = checked_rings(machine, gpus_of(machine));
    const Rings across = checked_rings(machine, gpus_of(machine), Span::kManyMachines);
    EXPECT_GE(inside.total.gbps, inside.cut_bound_gbps * 0.99);
    EXPECT_GE(across.total.gbps, across.cut_bound_gbps * 0.75);
    if (row["ring_channels"].empty()) continue;
    const Rings& ours = row["note"].find("multi-node") == std::string::npos ? inside : across;
    const double nccl = std::stod(row["ring_channels"]) * std::stod(row["ring_GBps_per_channel"]);
    EXPECT_GE(ours.total.gbps, nccl);
    EXPECT_GE(equal_rings(Routes(machine), gpus_of(machine), ours, 12).total.gbps, nccl);
    ++compared;
  }
  EXPECT_GE(compared, 7);
}

TEST(Rings, ServeEverySubsetOfADgx1) {
  const Machine machine = read_fixture("dgx1.xml");
  for (unsigned mask = 1; mask < 256; ++mask) {
    SCOPED_TRACE(mask);
    const std::vector<int> gpus = gpus_of(machine, mask);
    const Rings rings = checked_equal_rings(machine, gpus, 6);
    if (gpus.size() == 1 || gpus.size() > 5) continue;
    EXPECT_GE(rings.total.gbps, 0.99 * best_equal_total(machine, gpus, gpus.size() < 5 ? 6 : 2));
  }
}

TEST(Rings, MatchTheBestOfAllOnTinyMachines) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const int count = seed % 10 == 0 ? 5 : 2 + static_cast<int>(seed % 3), most = count == 5 ? 3 : 4;
    const Machine machine = random_machine(seed, count);
    const std::vector<int> gpus = gpus_of(machine);
    const double best = best_equal_total(machine, gpus, most);
    const Rings rings = checked_equal_rings(machine, gpus, most);
    EXPECT_GE(rings.total.gbps, best * 0.98);
    EXPECT_GE(rings.cut_bound_gbps, best - kRounding);
  }
}

TEST(Rings, NeverOverbookRandomMachinesAndAreAlwaysTheSame) {
  for (unsigned seed = 1000; seed < 1024; ++seed) {
    SCOPED_TRACE(seed);
    const Machine machine = random_machine(seed, 1 + static_cast<int>(seed % 12));
    std::vector<int> gpus = gpus_of(machine);
    if (seed % 5 == 0) gpus.push_back(gpus[0]);
    const Rings rings = checked_rings(machine, gpus, seed / 12 % 2 ? Span::kOneMachine : Span::kManyMachines);
    if (seed % 4 != 0) continue;
    EXPECT_GE(rings.total.gbps + kRounding, equal_rings(Routes(machine), gpus, rings.span, 12).total.gbps);
    const Rings again = search_rings(Routes(Machine(machine)), gpus, rings.span);
    EXPECT_TRUE(std::equal(rings.rings.begin(), rings.rings.end(), again.rings.begin(), again.rings.end(),
                           [](auto& a, auto& b) { return a.order == b.order && a.gbps == b.gbps; }));
  }
}

TEST(Rings, GoAroundAMissingOrSlowLink) {
  Machine machine = read_fixture("dgx1.xml");
  const auto single =
      std::find_if(machine.links.begin(), machine.links.end(), [](Link link) { return link.lanes == 1; });
  machine.links.erase(single);
  EXPECT_NEAR(checked_rings(machine, gpus_of(machine)).total.gbps, 5 * 22, kRounding);

  machine = switched_machine(8);
  machine.links[3].lanes = 7;
  const Rings slowed = checked_rings(machine, gpus_of(machine));
  EXPECT_NEAR(slowed.total.gbps, 7 * 20, kRounding);
  EXPECT_EQ(slowed.total.bottleneck, "the NVLink between GPU3 and NVSwitch (7 x 20 GB/s)");
  machine.nodes[machine.links[3].from].gpu.is_mig = true;
  EXPECT_NEAR(checked_rings(machine, gpus_of(machine)).total.gbps, 24, kRounding);
}

// Each GPU's PCIe link carries every other ring, since the rest leave it over NVLink.
TEST(Rings, CrossNvlinkPairsInBothDirections) {
  Machine machine;
  const int cpu = add_cpu(machine);
  for (int index = 0; index < 8; ++index) add_gpu(machine, cpu);
  const std::vector<int> gpus = gpus_of(machine);
  for (int index = 0; index < 4; ++index)
    machine.links.push_back({LinkKind::kNvlink, gpus[index], gpus[index + 4], 12});
  const Rings rings = checked_equal_rings(machine, gpus, 12);
  EXPECT_NEAR(rings.total.gbps, 2 * 24, kRounding);
  EXPECT_EQ(rings.rings.size(), 2U);
}

// A complete digraph splits into Hamiltonian cycles unless it has 4 or 6 vertices (Tillson), and those do when doubled.
TEST(Rings, UseEveryLinkOfAFullMesh) {
  for (int count = 3; count <= 9; ++count) {
    Machine machine;
    const int cpu = add_cpu(machine);
    for (int index = 0; index < count; ++index) {
      const int gpu = add_gpu(machine, cpu);
      for (int other = cpu + 1; other < gpu; ++other) machine.links.push_back({LinkKind::kNvlink, gpu, other, 1});
    }
    const Rings rings = checked_equal_rings(machine, gpus_of(machine), 12);
    EXPECT_NEAR(rings.total.gbps, (count - 1) * 20, kRounding) << count;
    EXPECT_EQ(std::ssize(rings.rings), (count - 1) * (count == 4 || count == 6 ? 2 : 1)) << count;
  }
}

TEST(Rings, KeepTheRanksOfAGpuTogetherAndASwitchInRankOrder) {
  const Machine machine = switched_machine(72);
  const std::vector<int> gpus = gpus_of(machine);
  const Rings all = checked_rings(machine, gpus);
  ASSERT_EQ(all.rings.size(), 1U);
  EXPECT_TRUE(std::is_sorted(all.rings[0].order.begin(), all.rings[0].order.end()));

  const Rings shared = checked_rings(machine, {gpus[0], gpus[1], gpus[0], gpus[1]});
  EXPECT_EQ(shared.rings[0].order, (std::vector{0, 2, 1, 3}));
  EXPECT_NEAR(shared.total.gbps, 240, kRounding);
  EXPECT_EQ(checked_rings(machine, {gpus[5], gpus[5]}).rings[0].order, (std::vector{0, 1}));
}

}  // namespace
}  // namespace sennit::topo::graph_tests
