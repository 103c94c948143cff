// The machine that runs the tests, the order of ranks, and placement.
#include <linux/mempolicy.h>
#include <net/if.h>
#include <sched.h>
#include <sys/syscall.h>

#include <thread>

#include "base/descriptor.h"
#include "topology/detect/detecting.h"
#include "topology/detect/placement.h"
#include "topology/detect/sysfs.h"

namespace sennit::topo::detect_tests {
namespace {

std::vector<int> own_cpus() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

TEST(ThisMachine, AgreesWithTheKernelAndLeavesNoTrace) {
  const WithVariables none({});
  const std::vector<int> before = own_cpus();
  testing::internal::CaptureStderr();
  const Machine machines[] = {detect_machine(), detect_machine({.hwloc = kMissingLibrary})};
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(own_cpus(), before);
  EXPECT_THAT(machines[0].remarks, testing::Not(Contains(HasSubstr("hwloc"))));

  unsigned cpu = 0, numa = 0;
  ASSERT_EQ(getcpu(&cpu, &numa), 0);
  for (const Machine& machine : machines) {
    std::map<int, const Cpu*> owners;
    for (const Node& node : machine.nodes) {
      for (const int each : numbers_in_list(node.cpu.cpus)) owners[each] = &node.cpu;
      for (const Port& port : node.ports) {
        EXPECT_TRUE(port.layer != LinkLayer::kEthernet ||
                    (if_nametoindex(port.name.c_str()) != 0 && port.name != "lo"));
      }
    }
    EXPECT_EQ(std::ssize(owners), sysconf(_SC_NPROCESSORS_ONLN));
    EXPECT_EQ(owners.at(cpu)->numa, static_cast<int>(numa));
  }
  const Cpu &by_hwloc = machines[0].nodes[0].cpu, &by_sysfs = machines[1].nodes[0].cpu;
  EXPECT_EQ(by_hwloc.caches, by_sysfs.caches);
  EXPECT_EQ(std::tie(by_hwloc.arch, by_hwloc.vendor, by_hwloc.family, by_hwloc.model),
            std::tie(by_sysfs.arch, by_sysfs.vendor, by_sysfs.family, by_sysfs.model));
}

TEST(OrderByCpus, GroupsPackagesThenNodesThenCaches) {
  const auto order = [](const std::vector<std::vector<int>>& lists) {
    std::vector<HostShare> ranks(lists.size());
    for (size_t rank = 0; rank < lists.size(); ++rank) {
      for (const int cpu : lists[rank]) ranks[rank].cpus.set(cpu);
    }
    return order_by_cpus(ranks);
  };
  {
    // Packages of 8 CPUs, NUMA nodes of 4 and caches of 2.
    const WithVariables variables(Settings{{"HWLOC_SYNTHETIC", "pack:2 numa:2 l3:2 pu:2"}});
    EXPECT_THAT(order({{0}, {8}, {4}, {2}, {9}, {1}}), ElementsAre(0, 5, 3, 2, 1, 4));
    EXPECT_THAT(order({{15}, {14}, {3}, {2}}), ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(order({{0, 7}, {8, 15}, {0, 8}, {1, 6}, {999}}), ElementsAre(0, 3, 1, 2, 4));
    EXPECT_THAT(order({{0, 8}, {0, 8}, {0, 8}}), ElementsAre(0, 1, 2));
    EXPECT_THAT(order({}), IsEmpty());
  }
  const StandInMachine system(test::fixture("pcie.xml"));
  system.write("/sys/devices/system/node/node0/cpulist", "0,2");
  system.write("/sys/devices/system/node/node1/cpulist", "1,3");
  const WithVariables variables({{"HWLOC_FSROOT", system.root()}});
  EXPECT_THAT(order({{0}, {1}, {2}, {3}}), ElementsAre(0, 2, 1, 3));
}

Cpu node_of(int numa, const std::string& cpus = "") {
  Cpu node;
  node.numa = numa;
  node.cpus = cpus;
  return node;
}

TEST(Placement, FindsTheNodeOfADevice) {
  const Machine machine = read_fixture("pcie.xml");
  EXPECT_EQ(cpu_near(machine, "0000:a2:00.0").cpus, "32-63");
  EXPECT_EQ(cpu_near(machine, "0000:ff:00.0"), Cpu{});
}

TEST(Placement, KeepsAThreadWithinWhatItWasAllowed) {
  const std::vector<int> allowed = own_cpus();
  std::thread([&] {
    EXPECT_FALSE(keep_thread_on(node_of(0, "8000-8100")));
    EXPECT_FALSE(keep_thread_on({}));
    EXPECT_EQ(own_cpus(), allowed);
    EXPECT_TRUE(keep_thread_on(node_of(0, fmt::format("{},8000", allowed.back()))));
    EXPECT_TRUE(keep_thread_on(node_of(0, "0-1023")));
    EXPECT_THAT(own_cpus(), ElementsAre(allowed.back()));
  }).join();
  EXPECT_EQ(own_cpus(), allowed);
}

TEST(Placement, APreferenceCoversWholePagesInEveryMapping) {
  const size_t page = page_size();
  const Descriptor memory = create_shared_memory("placement", 3 * page);
  const Mapping mine(memory, 0, 3 * page), theirs(memory, 0, 3 * page);
  const auto policy_at = [&](size_t offset) {
    int mode = -1;
    syscall(SYS_get_mempolicy, &mode, nullptr, 0L, theirs.data() + offset, long{MPOL_F_ADDR});
    return mode;
  };
  EXPECT_FALSE(prefer_memory_of({}, mine.data(), page));
  EXPECT_FALSE(prefer_memory_of(node_of(1000), mine.data(), page));
  if (policy_at(0) == -1) GTEST_SKIP() << "memory policies are missing or forbidden here";
  unsigned cpu = 0, numa = 0;
  ASSERT_EQ(getcpu(&cpu, &numa), 0);
  EXPECT_TRUE(prefer_memory_of(node_of(static_cast<int>(numa)), mine.data() + 1, 3 * page - 2));
  EXPECT_THAT((std::vector{policy_at(0), policy_at(page), policy_at(2 * page)}),
              ElementsAre(MPOL_DEFAULT, MPOL_PREFERRED, MPOL_DEFAULT));
}

}  // namespace
}  // namespace sennit::topo::detect_tests
