#include "topology/command/output.h"

namespace sennit::topo::command_tests {
namespace {

void cut_a_lane(Machine& machine, const std::string& gpu, const std::string& peer) {
  for (Link& link : machine.links) {
    if (std::minmax({machine.label(link.from), machine.label(link.to)}) == std::minmax({gpu, peer})) --link.lanes;
  }
  std::erase_if(machine.links, [](const Link& link) { return link.lanes == 0; });
}

// As a container shows a machine.
void hide_gpus_from(Machine& machine, int first) {
  const auto is_hidden = [&](int node) { return machine.nodes[node].gpu.index >= first; };
  std::erase_if(machine.links, [&](const Link& link) { return is_hidden(link.from) || is_hidden(link.to); });
  for (const int gpu : machine.all_of(NodeKind::kGpu)) {
    if (is_hidden(gpu)) machine.nodes[gpu].kind = NodeKind::kUnknown;
  }
}

void for_each_gpu(Machine& machine, void (*change)(Node&)) {
  for (const int gpu : machine.all_of(NodeKind::kGpu)) change(machine.nodes[gpu]);
}

struct Damage {
  const char* what;
  const char* fixture;
  void (*inflict)(Machine&);
  std::vector<std::string> warnings;
  const char* flags = "";
};

void expect_warnings(const std::vector<Damage>& cases) {
  for (const Damage& damage : cases) {
    Machine machine = fixture_machine(damage.fixture);
    damage.inflict(machine);
    EXPECT_EQ(warnings_of(topo_on(machine, damage.flags)), damage.warnings) << damage.what;
  }
}

TEST(TopoWarnings, HealthyMachinesHaveNone) {
  for (const char* name : {"dgx1.xml", "nvswitch.xml", "pcie.xml", "two-rail.xml"}) {
    EXPECT_THAT(warnings_of("sennit topo " + test::fixture(name)), testing::IsEmpty()) << name;
  }
}

TEST(TopoWarnings, NamePcieLinksThatFallShort) {
  expect_warnings({
      {"narrower than its like",
       "dgx1.xml",
       [](Machine& m) { node_called(m, "GPU3").uplink.width = 8; },
       {"narrow_pcie GPU3"}},
      {"not chosen", "dgx1.xml", [](Machine& m) { node_called(m, "GPU3").uplink.width = 8; }, {}, "--gpus 0-2"},
      {"all narrower than they could be",
       "two-rail.xml",
       [](Machine& m) { for_each_gpu(m, [](Node& gpu) {
                          gpu.uplink = {16, 8, 16};
                        }); },
       {"narrow_pcie GPU0 GPU1 GPU2 GPU3"}},
      {"all on x1 risers",
       "two-rail.xml",
       [](Machine& m) { for_each_gpu(m, [](Node& gpu) {
                          gpu.uplink = {16, 1};
                        }); },
       {"narrow_pcie GPU0 GPU1 GPU2 GPU3"}},
      {"all built for x8 in an older machine",
       "two-rail.xml",
       [](Machine& m) { for_each_gpu(m, [](Node& gpu) {
                          gpu.uplink = {8, 8};
                        }); },
       {}},
      {"a switch",
       "pcie.xml",
       [](Machine& m) { node_called(m, "PCIe switch 0000:30:00.0").uplink.width = 4; },
       {"narrow_pcie PCIe switch 0000:30:00.0"}},
      {"slower than its like",
       "nvswitch.xml",
       [](Machine& m) { node_called(m, "GPU5").uplink.gts = 16; },
       {"slow_pcie GPU5"}},
      {"known only by its rate",
       "two-rail.xml",
       [](Machine& m) { for_each_gpu(m, [](Node& gpu) {
                          gpu.uplink = {0, 0, 0, gpu.gpu.index == 2 ? 7.9 : 31.5};
                        }); },
       {"slow_pcie GPU2"}},
      {"hardly used, beside C2C",
       "pcie.xml",
       [](Machine& m) {
         const int gpu = m.all_of(NodeKind::kGpu)[0];
         m.nodes[gpu].uplink = {2.5, 1};
         m.links.push_back({LinkKind::kC2c, gpu, m.cpu_of(gpu), 10, 45});
       },
       {}},
      {"a NIC that trained narrow",
       "dgx1.xml",
       [](Machine& m) {
         node_called(m, "mlx5_1").uplink = {8, 8, 16};
       },
       {"narrow_pcie mlx5_1"}},
      {"400 Gb/s behind 252",
       "nvswitch.xml",
       [](Machine& m) { node_called(m, "mlx5_2").uplink.gts = 16; },
       {"nic_outruns_slot mlx5_2"}},
  });
}

TEST(TopoWarnings, NameGpusThatLackLinksOrPeers) {
  expect_warnings({
      {"a cut in the mesh",
       "dgx1.xml",
       [](Machine& m) { cut_a_lane(m, "GPU0", "GPU1"); },
       {"missing_nvlink GPU0 GPU1"}},
      {"a cut among four",
       "two-rail.xml",
       [](Machine& m) { cut_a_lane(m, "GPU1", "GPU3"); },
       {"missing_nvlink GPU1 GPU3"}},
      {"a cut to the switch",
       "nvswitch.xml",
       [](Machine& m) { cut_a_lane(m, "GPU6", "NVSwitch"); },
       {"missing_nvlink GPU6"}},
      {"a cut that the driver tells of",
       "nvswitch.xml",
       [](Machine& m) {
         cut_a_lane(m, "GPU6", "NVSwitch");
         node_called(m, "GPU6").gpu.dead_nvlinks = 1;
       },
       {"dead_nvlink GPU6"}},
      {"three of a healthy mesh", "dgx1.xml", [](Machine& m) { hide_gpus_from(m, 3); }, {}},
      {"four of it", "dgx1.xml", [](Machine& m) { hide_gpus_from(m, 4); }, {}},
      {"six of it", "dgx1.xml", [](Machine& m) { hide_gpus_from(m, 6); }, {}},
      {"MIG", "nvswitch.xml", [](Machine& m) { node_called(m, "GPU2").gpu.is_mig = true; }, {"mig GPU2"}},
      {"no peer access",
       "pcie.xml",
       [](Machine& m) { for_each_gpu(m, [](Node& gpu) { gpu.gpu.p2p = Answer::kNo; }); },
       {"no_peer_access GPU0 GPU4"},
       "--gpus 0,4"},
      {"none needed",
       "nvswitch.xml",
       [](Machine& m) { for_each_gpu(m, [](Node& gpu) { gpu.gpu.p2p = Answer::kNo; }); },
       {}},
  });
}

TEST(TopoWarnings, NameAGpuThatAPastedMatrixShowsWithoutItsLinks) {
  const std::string paste =
      R"(printf 'GPU0 X NV12 NV12 SYS\nGPU1 NV12 X NV12 SYS\nGPU2 NV12 NV12 X SYS\nGPU3 SYS SYS SYS X\n')";
  EXPECT_THAT(warnings_of(paste + " | sennit topo -"), testing::ElementsAre("missing_nvlink GPU3"));
}

TEST(TopoWarnings, NameGapsInTheNetwork) {
  expect_warnings({
      {"one of eight ports down",
       "nvswitch.xml",
       [](Machine& m) { node_called(m, "mlx5_3").ports[0].is_down = true; },
       {"port_down mlx5_3"}},
      {"a port that trained slow",
       "nvswitch.xml",
       [](Machine& m) { node_called(m, "mlx5_3").ports[0].gbps /= 4; },
       {"slow_port mlx5_3"}},
      {"a socket's only port down",
       "two-rail.xml",
       [](Machine& m) { node_called(m, "mlx5_1").ports[0].is_down = true; },
       {"port_down mlx5_1", "far_from_nic GPU2 GPU3"}},
      {"a spare Ethernet socket",
       "two-rail.xml",
       [](Machine& m) {
         node_called(m, "mlx5_1").ports.push_back({"eno2", 0, 0, LinkLayer::kEthernet, Answer::kNo, true});
       },
       {}},
      {"no way out",
       "two-rail.xml",
       [](Machine& m) { node_called(m, "mlx5_0").ports[0].is_down = node_called(m, "mlx5_1").ports[0].is_down = true; },
       {"port_down mlx5_0 mlx5_1", "no_nic GPU0 GPU1 GPU2 GPU3"},
       "--nodes 2"},
  });
}

}  // namespace
}  // namespace sennit::topo::command_tests
