#include "topology/cluster.h"

#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "support/sanitizers.h"
#include "topology/graphs/machines.h"
#include "topology/samples.h"

namespace sennit::topo::graph_tests {
namespace {

Cluster alike(const Machine& machine, int count) { return {{{machine, gpus_of(machine)}}, std::vector<int>(count)}; }

// Each ring holds every rank and enters each machine once. Each tree spans all ranks and enters each machine once.
void expect_spanning(const Graphs& graphs) {
  const Capacity& capacity = graphs.capacity();
  std::vector<int> home(capacity.ranks);
  for (int rank = 0; rank < capacity.ranks; ++rank) home[rank] = graphs.machine_group(rank)[0];
  for (int number = 0; number < capacity.ring_count; ++number) {
    const std::vector<int> ring = graphs.ring(number).ring;
    ASSERT_EQ(std::ssize(ring), capacity.ranks);
    ASSERT_EQ(std::set(ring.begin(), ring.end()).size(), ring.size());
    int crossings = 0;
    for (size_t at = 1; at < ring.size(); ++at) crossings += home[ring[at - 1]] != home[ring[at]];
    EXPECT_EQ(crossings, capacity.machines - 1);

    for (const int tree : {0, 1}) {
      std::vector<int> reached;
      for (const int rank : ring) {
        if (graphs.tree_node(number, tree, rank).parent == kNobody) reached.push_back(rank);
      }
      ASSERT_EQ(reached.size(), 1U);
      crossings = 0;
      for (size_t at = 0; at < reached.size(); ++at) {
        for (const int child : graphs.tree_node(number, tree, reached[at]).children) {
          if (child == kNobody) continue;
          ASSERT_EQ(graphs.tree_node(number, tree, child).parent, reached[at]);
          crossings += home[child] != home[reached[at]];
          reached.push_back(child);
        }
      }
      EXPECT_EQ(std::ssize(reached), capacity.ranks);
      EXPECT_EQ(crossings, capacity.machines - 1);
    }
  }
}

int strays_in(const Graphs& graphs) {
  int strays = 0;
  for (int number = 0; number < graphs.capacity().ring_count; ++number) {
    std::set<int> rails;
    for (int rank = 0; rank < graphs.capacity().ranks; ++rank) rails.insert(graphs.rail(number, rank));
    strays += rails.size() > 1;
  }
  return strays;
}

TEST(Graphs, StateWhatOneMachineCarries) {
  const Graphs graphs(alike(switched_machine(8), 1), 12);
  expect_spanning(graphs);
  const Capacity& switched = graphs.capacity();
  EXPECT_EQ(switched.sm, 80);
  EXPECT_EQ(switched.ring_count, 1);
  EXPECT_EQ(switched.pair_medium, Medium::kNvlink);
  for (const Rate& rate : {switched.rings, switched.inside_rings, switched.all_to_all, switched.fan_out,
                           switched.one_pair, switched.shifts}) {
    EXPECT_NEAR(rate.gbps, 240, 1e-6);
  }
  EXPECT_NEAR(switched.trees.gbps, 120, 1e-6);  // an inner node has four edges, each with half of the data
  EXPECT_EQ(switched.network.gbps, 0);

  // Four GPUs send four sevenths each over the 10 GB/s between the sockets.
  const Capacity pcie = Graphs(alike(read_fixture("pcie.xml"), 1), 12).capacity();
  EXPECT_NEAR(pcie.all_to_all.gbps, 10 * 7 / 16.0, 1e-6);
  EXPECT_NEAR(pcie.fan_out.gbps, 10 * 7 / 4.0, 1e-6);
  EXPECT_NEAR(pcie.shifts.gbps, 10 / 4.0, 1e-6);
  EXPECT_EQ(pcie.ring_medium, Medium::kPcie);

  const Capacity dgx = Graphs(alike(read_fixture("dgx1.xml"), 1), 2).capacity();
  EXPECT_NEAR(dgx.rings.gbps, 2 * 44, 1e-6);
  EXPECT_EQ(dgx.ring_medium, Medium::kNvlink);
  EXPECT_EQ(dgx.pair_medium, Medium::kPcie);
}

TEST(Graphs, NeedNeitherCpusNorPcieFigures) {
  Machine machine;
  for (int count = 0; count < 3; ++count) machine.nodes[add_gpu(machine, kNoNode, 90, 0)].gpu.p2p = Answer::kNo;
  const Capacity apart = Graphs(alike(machine, 1), 4).capacity();
  EXPECT_NEAR(apart.rings.gbps, 48, 1e-6);
  EXPECT_EQ(apart.ring_medium, Medium::kHostMemory);

  const Graphs together({{{machine, {1, 1, 1}}}, {0}}, 4);
  expect_spanning(together);
  EXPECT_EQ(together.capacity().pair_medium, Medium::kSameGpu);
  EXPECT_EQ(together.capacity().rings.gbps, 0);

  const Capacity two = Graphs(alike(machine, 2), 4).capacity();
  EXPECT_NEAR(two.rings.gbps, 12.5, 1e-6);
  EXPECT_NE(two.rings.bottleneck.find("no usable NIC"), std::string::npos);
}

TEST(Graphs, KeepToTheRailsOfATwoRailCluster) {
  const Graphs graphs(alike(read_fixture("two-rail.xml"), 5), 12);
  expect_spanning(graphs);
  const Capacity& capacity = graphs.capacity();
  ASSERT_EQ(capacity.ring_count, 2);
  EXPECT_EQ(std::pair(graphs.rail(0, 19), graphs.rail(1, 19)), std::pair(0, 1));
  EXPECT_TRUE(capacity.uses_gpu_direct);
  EXPECT_EQ(capacity.network_medium, Medium::kRdma);
  EXPECT_NEAR(capacity.rings.gbps, 48, 1e-6);
  EXPECT_NEAR(capacity.network.gbps, 48, 1e-6);
  EXPECT_NEAR(capacity.inside_rings.gbps, 240, 1e-6);
  EXPECT_NEAR(capacity.trees.gbps, 24, 1e-6);
  EXPECT_NEAR(capacity.all_to_all.gbps, 12 * 19 / 16.0, 1e-6);
  EXPECT_EQ(graphs.machine_group(6), (std::vector{4, 5, 6, 7}));
  EXPECT_EQ(graphs.rail_group(6), (std::vector{2, 6, 10, 14, 18}));
}

TEST(Graphs, NameTheSlowestSortOfNetwork) {
  for (const auto& [layer, medium] :
       {std::pair(LinkLayer::kRoce, Medium::kRdma), std::pair(LinkLayer::kOtherRdma, Medium::kOtherRdma),
        std::pair(LinkLayer::kEthernet, Medium::kTcp)}) {
    Cluster cluster = alike(switched_machine(1), 2);
    Machine& other = cluster.kinds.emplace_back(Cluster::Kind(cluster.kinds[0])).machine;
    other.nodes.back().ports[0].layer = layer;
    cluster.machines[0] = 1;
    const Capacity capacity = Graphs(cluster, 2).capacity();
    EXPECT_EQ(capacity.network_medium, medium);
    EXPECT_EQ(capacity.uses_gpu_direct, medium != Medium::kTcp);
  }
}

TEST(Graphs, AlignTheRailsOfUnevenMachines) {
  const Machine whole = switched_machine(8);
  Machine damaged = whole, narrow = whole;
  damaged.nodes[damaged.all_of(NodeKind::kNic)[0]].ports[0].is_down = true;
  for (Link& link : narrow.links) link.lanes = 2;
  const struct {
    Cluster::Kind first, second;
    double gbps;
  } cases[] = {
      {{whole, gpus_of(whole)}, {whole, gpus_of(whole, 0b00011100)}, 3 * 24},
      {{whole, gpus_of(whole)}, {whole, gpus_of(whole, 0b01000000)}, 24},
      {{whole, gpus_of(whole)}, {damaged, gpus_of(damaged)}, 7 * 24},
      {{narrow, gpus_of(narrow)}, {narrow, gpus_of(narrow, 0b11100000)}, 2 * 20},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    const Graphs graphs({{each.first, each.second}, {0, 1, 0}}, 12);
    expect_spanning(graphs);
    EXPECT_NEAR(graphs.capacity().rings.gbps, each.gbps, 1e-4);
    EXPECT_EQ(strays_in(graphs), 0);
  }
  const Graphs graphs({{cases[0].first, cases[0].second}, {0, 1}}, 12);
  EXPECT_EQ(graphs.rail_group(3), (std::vector{3, 9}));
  EXPECT_EQ(graphs.rail_group(10), (std::vector{4, 10}));
}

TEST(Graphs, SpanUnlikeMachines) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Cluster cluster;
    double slowest = 1e9;
    for (int kind = 0; kind < 3; ++kind) {
      const Machine machine = random_machine(seed * 3 + kind, 1 + static_cast<int>(seed + kind) % 4);
      cluster.kinds.push_back({machine, gpus_of(machine)});
      slowest = std::min(slowest, equal_rings(Routes(machine), gpus_of(machine), Span::kManyMachines, 4).total.gbps);
    }
    for (unsigned at = 0; at < 3 + seed; ++at) cluster.machines.push_back(static_cast<int>(at % 3));
    const Graphs graphs(cluster, 4);
    expect_spanning(graphs);
    EXPECT_LE(graphs.capacity().rings.gbps, slowest * 1.02);
    EXPECT_GE(graphs.capacity().rings.gbps, slowest * 0.6);
  }
}

TEST(Graphs, CountAnNvlinkDomainAsOneMachine) {
  Machine machine = switched_machine(4);
  for (const int gpu : gpus_of(machine)) machine.nodes[gpu].gpu.domain = "rack";
  const Capacity rack = Graphs(alike(machine, 18), 12).capacity();
  EXPECT_EQ(std::pair(rack.machines, rack.most_ranks_in_a_machine), std::pair(1, 72));
  EXPECT_NEAR(rack.all_to_all.gbps, 240, 1e-6);

  Cluster cluster = alike(machine, 4);
  cluster.domains = {7, 9, 7, 9};
  const Graphs graphs(cluster, 12);
  expect_spanning(graphs);
  EXPECT_EQ(graphs.machine_group(9), (std::vector{0, 1, 2, 3, 8, 9, 10, 11}));
  EXPECT_NEAR(graphs.capacity().rings.gbps, 8 * 24, 1e-6);
}

TEST(Graphs, RefuseAMalformedCluster) {
  const Machine machine = switched_machine(2);
  const Cluster::Kind kind{machine, gpus_of(machine)};
  for (const Cluster& cluster : {Cluster{{kind}, {}}, Cluster{{kind}, {1}}, Cluster{{kind}, {0, 0}, {0}},
                                 Cluster{{{machine, {}}}, {0}}, Cluster{{{machine, {0}}}, {0}}}) {
    EXPECT_THROW(Graphs(cluster, 2), Error);
  }
}

TEST(Graphs, Of131072RanksFitIn64Mib) {
  const auto peak_mib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
  };
  const auto before = peak_mib();
  for (const int ranks_each : {8, 1}) {
    const Graphs graphs(alike(switched_machine(ranks_each), 131072 / ranks_each), 12);
    EXPECT_EQ(graphs.ring(0).size(), 131072);
    EXPECT_EQ(std::ssize(graphs.rail_group(131071)), 131072 / ranks_each);
    EXPECT_NEAR(graphs.capacity().rings.gbps, ranks_each * 24, 1e-6);
  }
  if (!test::kSanitized) {
    EXPECT_LT(peak_mib() - before, 64);
  }
}

}  // namespace
}  // namespace sennit::topo::graph_tests
