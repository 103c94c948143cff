// The host's use of where ranks run.
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <string>

#include "support/checked_call.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

constexpr std::string_view kTwoPackages = R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3">
<object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
<object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
<object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
</object>
<object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
<object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
<object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
</object>
</object>
</topology>
)";

cpu_set_t own_cpus() {
  cpu_set_t cpus;
  EXPECT_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  return cpus;
}

void bind_to_cpu(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

TEST(HostPlacement, RingsAndTreesKeepTheRanksOfAPackageTogetherAsRankZeroSeesThem) {
  const cpu_set_t cpus = own_cpus();
  if (!CPU_ISSET(0, &cpus) || !CPU_ISSET(1, &cpus)) GTEST_SKIP() << "it needs CPUs 0 and 1";
  if (dlopen("libhwloc.so.15", RTLD_LAZY) == nullptr) GTEST_SKIP() << "hwloc is not installed";
  const ScratchFile xml;
  ASSERT_GT(write(xml.descriptor(), kTwoPackages.data(), kTwoPackages.size()), 0);
  run_processes(6, [&](Rank& rank) {
    bind_to_cpu(rank.index % 2);
    if (rank.index == 0) setenv("HWLOC_XMLFILE", ("/proc/self/fd/" + std::to_string(xml.descriptor())).c_str(), 1);
    setenv("SENNIT_LOG", "info", 1);
    const std::string log = capture_log([&] {
      // In rank order, rank 1's value would be lost beside rank 0's.
      const float inputs[] = {1e9F, 2, -1e9F, 0, 1, 0};
      float total = 0;
      const Comm comm = rank.join(config_with("ring"));
      EXPECT_OK(sennit_reduce(&inputs[rank.index], &total, 1, SENNIT_FLOAT32, SENNIT_SUM, 5, comm, SENNIT_BLOCKING));
      EXPECT_EQ(total, rank.index == 5 ? 3 : 0);
    });
    unsetenv("SENNIT_LOG");
    EXPECT_EQ(mentions(log, "order 0 2 4 1 3 5."), rank.index == 0) << log;

    Random random(2);
    const auto device = make_device();
    for (const char* algorithm : {"ring", "tree"}) {
      Endpoint endpoint(rank.join(config_with(algorithm)), *device);
      for (const Collective collective : kCollectives) {
        for (const size_t bytes : {24, 9000}) {
          ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, rank.size), endpoint));
        }
      }
    }
  });
}

TEST(HostPlacement, AStreamsThreadKeepsToItsCreatorsCpus) {
  run_alone([] {
    bind_to_cpu(sched_getcpu());
    const cpu_set_t creator = own_cpus();
    cpu_set_t thread{};
    const HostStream stream;
    const auto note_cpus = [](sennit_status, void* cpus) { *static_cast<cpu_set_t*>(cpus) = own_cpus(); };
    ASSERT_OK(sennit_host_stream_add_callback(stream, note_cpus, &thread));
    ASSERT_OK(sennit_host_stream_synchronize(stream));
    EXPECT_TRUE(CPU_EQUAL(&creator, &thread));
  });
}

}  // namespace
}  // namespace sennit::test
