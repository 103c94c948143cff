// The checks of ports, GIDs and interfaces.
#include <netinet/in.h>

#include "base/descriptor.h"
#include "base/text.h"
#include "doctor/clinic.h"

namespace sennit::command::doctor {
namespace {

std::string port_file(int device, const std::string& name) {
  return fmt::format("/sys/class/infiniband/mlx5_{}/ports/1/{}", device, name);
}

TEST(DoctorRdmaPorts, ReportsThoseThatAreDown) {
  Clinic clinic(two_rails());
  EXPECT_THAT(clinic.check("rdma_ports"), Only(Level::kPassed, "2 active ports of InfiniBand at 200 Gb/s"));
  clinic.write(port_file(1, "state"), "1: DOWN");
  EXPECT_THAT(clinic.check("rdma_ports"), Only(Level::kAdvice, "mlx5_1: the port is down"));
  EXPECT_THAT(clinic.check("rdma_ports", {{"SENNIT_VERBS_DEVICES", "mlx5_0"}}), Only(Level::kPassed, "1 active port"));
  clinic.write(port_file(0, "state"), "2: INIT");
  EXPECT_THAT(clinic.check("rdma_ports"), Contains(Is(Level::kAdvice, "no port is active")));
  clinic.context.spans_machines = true;
  EXPECT_THAT(clinic.check("rdma_ports"), Contains(Is(Level::kProblem, "no port is active")));
  EXPECT_THAT(Clinic(pcie_server()).check("rdma_ports"), Only(Level::kNotNeeded));
}

TEST(DoctorRdmaPorts, ReportsOneThatIsSlowerThanItsLike) {
  const Clinic clinic(changed(two_rails(), topo::NodeKind::kNic, [](topo::Node& node) {
    node.ports.push_back(node.ports[0]);
    node.ports[1].number = 2;
  }));
  clinic.write(port_file(1, "rate"), "50 Gb/sec (1X HDR)");
  EXPECT_THAT(clinic.check("rdma_ports"), Only(Level::kProblem, "mlx5_1:1: the port runs at 50 Gb/s"));
}

TEST(DoctorRdmaPorts, ReportsThoseThatCannotBeUsed) {
  Clinic clinic(two_rails());
  EXPECT_THAT(clinic.check("rdma_ports", {{"SENNIT_VERBS_DEVICES", "mlx4"}}), Only(Level::kProblem, "admits no port"));
  EXPECT_THAT(clinic.check("rdma_ports", {{"VERBS_STAND_IN_DEVICES", ""}}), Only(Level::kAdvice, "can open none"));
  clinic.remove("/sys/module/nvidia_peermem");
  clinic.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05");
  EXPECT_THAT(clinic.check("rdma_ports"), Only(Level::kAdvice, "GPU memory"));
  clinic.libraries.verbs = topo::detect_tests::kMissingLibrary;
  EXPECT_THAT(clinic.check("rdma_ports"), Contains(Is(Level::kAdvice, "libibverbs")));
}

TEST(DoctorGids, JudgesTheOneThatVerbsWouldTake) {
  const Clinic clinic(two_rails());
  const auto set = [&](int index, const char* gid, const char* type) {
    clinic.write(port_file(0, fmt::format("gids/{}", index)), gid);
    clinic.write(port_file(0, fmt::format("gid_attrs/types/{}", index)), type);
  };
  const auto check = [&](const char* index = "") {
    return clinic.check("gids", {{"SENNIT_VERBS_DEVICES", "mlx5_0"}, {"SENNIT_VERBS_GID_INDEX", index}});
  };
  EXPECT_THAT(check(), Only(Level::kUnchecked));
  set(0, "fe80:0000:0000:0000:0000:0000:0000:0000", "");
  EXPECT_THAT(check(), Only(Level::kProblem, "mlx5_0: no GID"));
  set(0, "fe80:0000:0000:0000:0e42:a1ff:fe00:0001", "IB/RoCE v1");
  EXPECT_THAT(check(), Only(Level::kPassed, "InfiniBand"));

  clinic.write(port_file(0, "link_layer"), "Ethernet");
  EXPECT_THAT(check(), Only(Level::kAdvice, "RoCE v1"));
  set(1, "fe80:0000:0000:0000:0e42:a1ff:fe00:0001", "RoCE v2");
  EXPECT_THAT(check(), Only(Level::kAdvice, "link-local"));
  set(2, "0000:0000:0000:0000:0000:0000:0000:0000", "");
  set(5, "0000:0000:0000:0000:0000:ffff:0a00:0001", "RoCE v2");
  EXPECT_THAT(check(), Only(Level::kPassed, "RoCE v2"));
  EXPECT_THAT(check("5"), Only(Level::kPassed));
  EXPECT_THAT(check("1"), Only(Level::kAdvice, "a better one"));
  EXPECT_THAT(check("2"), Only(Level::kProblem, "empty entry"));
  EXPECT_THAT(check("x"), Only(Level::kProblem, "SENNIT_VERBS_GID_INDEX"));
  EXPECT_THAT(Clinic(pcie_server()).check("gids"), Only(Level::kNotNeeded));
}

TEST(DoctorTcpPorts, NeedsAFreeOneForEachRank) {
  // Bound, the port stays this test's, and is in nobody's way until it listens.
  const Descriptor holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket");
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t length = sizeof address;
  const int on = 1;
  setsockopt(holder.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ASSERT_EQ(bind(holder.get(), reinterpret_cast<sockaddr*>(&address), length), 0);
  getsockname(holder.get(), reinterpret_cast<sockaddr*>(&address), &length);
  const std::string port = std::to_string(ntohs(address.sin_port));

  Clinic clinic(without_gpus(two_rails()));
  EXPECT_THAT(clinic.check("tcp_ports", {{"SENNIT_PORTS", port}}), Only(Level::kPassed, port));
  clinic.context.is_users_job = true;
  clinic.context.ranks = 2;
  EXPECT_THAT(clinic.check("tcp_ports"), Only(Level::kPassed));
  EXPECT_THAT(clinic.check("tcp_ports", {{"SENNIT_PORTS", port}}), Only(Level::kAdvice, "only 1 port"));
  ASSERT_EQ(listen(holder.get(), 1), 0);
  EXPECT_THAT(clinic.check("tcp_ports", {{"SENNIT_PORTS", port}}), Only(Level::kProblem, "in use"));
  EXPECT_THAT(clinic.check("tcp_ports", {{"SENNIT_PORTS", "9-1"}}), Only(Level::kProblem, "not valid"));
}

net::Interface interface_of(const char* name, uint32_t mbps) {
  net::Interface made;
  made.mbps = mbps;
  store_text(made.name, name);
  return made;
}

TEST(DoctorInterfaces, NeedsOneThatLeadsSomewhere) {
  const Clinic clinic(without_gpus(two_rails()));
  const auto with = [&](const std::vector<net::Interface>& interfaces) {
    return clinic.check("interfaces", {}, [&](Subject& subject) { subject.interfaces = interfaces; });
  };
  EXPECT_THAT(with({interface_of("eth0", 25000), interface_of("docker0", 0)}), Only(Level::kPassed, "eth0 (25 Gb/s)"));
  EXPECT_THAT(with({interface_of("docker0", 0)}), Only(Level::kAdvice, "bridge"));
  EXPECT_THAT(with({}), Only(Level::kAdvice, "loopback"));
  EXPECT_THAT(clinic.check("interfaces", {{"SENNIT_INTERFACES", "nonesuch"}}), Only(Level::kProblem, "nonesuch"));
}

TEST(DoctorInterfaces, HaveANominalRateOnlyIfTheyAreReal) {
  const Clinic clinic(without_gpus(two_rails()));
  const auto nominal = [&](uint32_t mbps) {
    double gbps = -1;
    clinic.check("", {}, [&](Subject& subject) {
      subject.interfaces = {interface_of("eth0", mbps)};
      gbps = nominal_tcp_gbps(subject);
    });
    return gbps;
  };
  clinic.write("/sys/class/net/eth0/speed", "10000");
  EXPECT_EQ(nominal(10000), 0) << "a veth";
  clinic.write("/sys/class/net/eth0/device/vendor", "0x8086");
  EXPECT_EQ(nominal(10000), 1.25);
  EXPECT_EQ(nominal(1000), 0) << "another namespace's";
}

}  // namespace
}  // namespace sennit::command::doctor
