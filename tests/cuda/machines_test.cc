// The library on simulated servers: hwloc, NVML and the simulator all answer from one topology file.
#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>

#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "support/process.h"
#include "topology/detect/stand_in_machine.h"
#include "topology/samples.h"

namespace sennit::test {
namespace {

using Pairs = std::function<bool(int, int)>;

// The hybrid cube mesh: two cliques of four, and a link from each GPU to its like in the other.
bool has_nvlink_on_dgx1(int a, int b) { return a / 4 == b / 4 || a % 4 == b % 4; }

// Runs ranks on these GPUs of the machine, each in a process that sees only its own.
void run_on(const std::string& file, const std::vector<int>& gpus, const Pairs& has_peer_access, Variables variables,
            const RankBody& body) {
  const StandInMachine machine(fixture(file));
  const std::vector<std::string> ids = machine.gpu_bus_ids();
  const int count = static_cast<int>(ids.size());
  std::string bus_ids, strangers;
  for (int a = 0; a < count; ++a) {
    bus_ids += ids[a] + ",";
    for (int b = 0; b < a; ++b) {
      if (!has_peer_access(a, b)) strangers += std::to_string(a) + "-" + std::to_string(b) + ",";
    }
  }
  variables.merge(machine.variables());
  variables.insert({{"GPUSIM_BUS_IDS", bus_ids},
                    {"GPUSIM_STRANGERS", strangers},
                    {"GPUSIM_DEVICES", std::to_string(count)},
                    {"GPUSIM_SMS", "16"},
                    {"SENNIT_CUDA_MEMORY", "24"}});
  run({static_cast<int>(gpus.size()), Placement::kProcessesOnOneGpu, variables}, [&](Rank& rank) {
    setenv("CUDA_VISIBLE_DEVICES", std::to_string(gpus[rank.index]).c_str(), 1);
    body(rank);
  });
}

// The pinned regions through which this rank reaches peers without peer access, one for each direction. Whatever the
// library says of itself, a pair that has exchanged anything has changed these.
std::vector<size_t> hash_host_regions() {
  std::vector<size_t> hashes;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("sennit-gpu-links") == std::string::npos) continue;
    const uint64_t start = std::stoull(line, nullptr, 16),
                   end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    constexpr size_t kMailboxes = 4096;
    hashes.push_back(
        std::hash<std::string_view>()({reinterpret_cast<char*>(start), std::min(end - start, kMailboxes)}));
  }
  return hashes;
}

// How many pairs of ranks went through host memory for the call. Collective.
size_t pairs_through_host(Rank& rank, Member& member, const Call& call) {
  rank.barrier();
  const std::vector<size_t> before = hash_host_regions();
  rank.barrier();
  EXPECT_TRUE(runs_correctly(call, member.endpoint));
  rank.barrier();
  const std::vector<size_t> after = hash_host_regions();
  const std::vector<uint64_t> changed = rank.all_gather(
      std::inner_product(before.begin(), before.end(), after.begin(), uint64_t{0}, std::plus(), std::not_equal_to()));
  constexpr int kViewsOfAPair = 4;  // both ranks map both directions
  return std::accumulate(changed.begin(), changed.end(), size_t{0}) / kViewsOfAPair;
}

// As rank 0 logs them when it connects.
std::vector<std::vector<int>> rings_in(const std::string& log) {
  const std::string marker = "GPU rings over ranks:";
  const size_t start = log.find(marker);
  if (start == std::string::npos) return {};
  std::istringstream list(log.substr(start + marker.size(), log.find_first_of(";.", start) - start - marker.size()));
  std::vector<std::vector<int>> rings;
  for (std::string text; std::getline(list, text, ',');) {
    std::istringstream ranks(text);
    rings.emplace_back(std::istream_iterator<int>(ranks), std::istream_iterator<int>());
  }
  return rings;
}

// What this rank logs while it attaches and lays its routes. Collective.
std::string log_of_attaching(Rank& rank) {
  const Comm comm = rank.join();
  return capture_log([&] { EXPECT_OK(sennit_comm_attach_cuda(comm, 0)); });
}

void expect_every_collective(Rank& rank, Member& member, size_t bytes) {
  for (const Call& call : every_collective(rank.size, bytes, bytes)) ASSERT_TRUE(runs_correctly(call, member.endpoint));
}

// As "0-3", for the thread of this process that has the name.
std::string cpus_of_thread(const std::string& name) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string word;
    if (!(status >> word >> word) || word != name) continue;
    while (status >> word) {
      if (word == "Cpus_allowed_list:" && status >> word) return word;
    }
  }
  return "";
}

constexpr Call kLongSum{.count = 100'000, .type = SENNIT_INT32};
const Pairs kAllPairs = [](int, int) { return true; };

TEST(SlowServers, Dgx1RunsSixRingsAndAllOnNvlink) {
  REQUIRE_SIMULATOR("be a DGX-1");
  const std::vector<int> gpus = {5, 0, 6, 3, 4, 1, 7, 2};
  run_on("dgx1.xml", gpus, has_nvlink_on_dgx1, {{"SENNIT_LOG", "info"}}, [&](Rank& rank) {
    EXPECT_EQ(rings_in(log_of_attaching(rank)).size(), rank.index == 0 ? 6U : 0U);
    Member member(rank);
    ASSERT_TRUE(runs_correctly({}, member.endpoint));
    EXPECT_EQ(pairs_through_host(rank, member, kLongSum), 0U);
    EXPECT_STREQ(member.comm.info().algorithm, "ring");
    EXPECT_EQ(pairs_through_host(rank, member, {.collective = kAllToAll}), 12U);
    expect_every_collective(rank, member, 700);
  });
}

TEST(SlowServers, EveryRingAndTreeIsRightOnPartOfADgx1) {
  REQUIRE_SIMULATOR("be a DGX-1");
  for (const char* algorithm : {"ring", "tree"}) {
    run_on("dgx1.xml", {6, 0, 3, 4, 2}, has_nvlink_on_dgx1, {{"SENNIT_ALGORITHM", algorithm}}, [](Rank& rank) {
      Member member(rank, sennit_default_config(), 0);
      for (const size_t bytes : {20, 9000}) expect_every_collective(rank, member, bytes);
    });
  }
}

TEST(SlowServers, NvSwitchKeepsTheFlatAlgorithms) {
  REQUIRE_SIMULATOR("have an NVSwitch");
  run_on("nvswitch.xml", {0, 1, 2, 3, 4, 5, 6, 7}, kAllPairs, {{"SENNIT_LOG", "info"}}, [](Rank& rank) {
    const std::string log = log_of_attaching(rank);
    EXPECT_EQ(log.find("limited by the NVLink") != std::string::npos, rank.index == 0) << log;
    EXPECT_THAT(log, testing::Not(testing::HasSubstr("no word of the links")));
    Member member(rank);
    ASSERT_TRUE(runs_correctly(kLongSum, member.endpoint));
    EXPECT_STREQ(member.comm.info().algorithm, "two_shot");
    expect_every_collective(rank, member, 700);
  });
}

// Even GPUs are on one socket and odd ones on the other, and peer access does not cross between them.
TEST(SlowServers, PcieRingCrossesBetweenSocketsTwiceAndNotAtEveryStep) {
  REQUIRE_SIMULATOR("be a PCIe server");
  const Pairs on_one_socket = [](int a, int b) { return a % 2 == b % 2; };
  run_on("pcie.xml", {0, 1, 2, 3, 4, 5, 6, 7}, on_one_socket, {}, [](Rank& rank) {
    sennit_config config = sennit_default_config();
    config.algorithm = "ring";
    Member on_rings(rank, config, 0);
    ASSERT_TRUE(works_on_gpu(on_rings.endpoint));
    EXPECT_EQ(pairs_through_host(rank, on_rings, kLongSum), 2U);

    // A flat algorithm would use all 16 pairs.
    Member member(rank);
    EXPECT_LE(pairs_through_host(rank, member, kLongSum), 4U);
    expect_every_collective(rank, member, 700);
  });
}

TEST(Servers, RanksThatSeeDifferentMachinesStillAgree) {
  REQUIRE_SIMULATOR("be a DGX-1");
  run_on("dgx1.xml", {0, 4, 1, 5}, kAllPairs, {{"SENNIT_ALGORITHM", "ring"}}, [](Rank& rank) {
    if (rank.index == 0) unsetenv("NVML_STAND_IN_FILE");
    if (rank.index == 2) setenv("SENNIT_TOPO_FILE", fixture("nvswitch.xml").c_str(), 1);
    Member member(rank, sennit_default_config(), 0);
    EXPECT_TRUE(works_on_gpu(member.endpoint));
  });
}

// GPUs 0 and 5 have no NVLink, so only a ring keeps off PCIe.
TEST(SlowServers, SayOnceWhatRoundingOnceCosts) {
  REQUIRE_SIMULATOR("be a DGX-1");
  run_on("dgx1.xml", {0, 1, 4, 5}, has_nvlink_on_dgx1, {}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const auto is_advised = [&](size_t count) {
      const Call sum{.count = count, .type = SENNIT_BFLOAT16};
      return capture_log([&] { EXPECT_TRUE(runs_correctly(sum, member.endpoint)); }).find("SENNIT_ROUND_ONCE=0") !=
             std::string::npos;
    };
    EXPECT_FALSE(is_advised(100));
    EXPECT_EQ(is_advised(1 << 19), rank.index == 0);
    EXPECT_FALSE(is_advised(1 << 19));
  });
}

// The stand-in machine has CPU 0 on its first socket and CPU 1 on its second.
TEST(Servers, TheWatchdogKeepsToTheSocketOfItsGpu) {
  REQUIRE_SIMULATOR("be a DGX-1");
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (!CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed)) GTEST_SKIP() << "needs real hardware with CPUs 0 and 1";
  run_on("dgx1.xml", {4, 0}, kAllPairs, {}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    ASSERT_TRUE(works_on_gpu(member.endpoint));
    const std::string expected = rank.index == 0 ? "1" : "0";
    for (int tries = 0; tries < 1000 && cpus_of_thread("sennit-watchdog") != expected; ++tries) usleep(10'000);
    EXPECT_EQ(cpus_of_thread("sennit-watchdog"), expected);
  });
}

TEST(Servers, AFileStandsInForNvmlAndABadOneIsNamed) {
  REQUIRE_SIMULATOR("be a DGX-1");
  const Variables variables = {
      {"NVML_STAND_IN_FILE", ""}, {"NCCL_TOPO_FILE", fixture("dgx1.xml")}, {"SENNIT_LOG", "info"}};
  run_on("dgx1.xml", {0, 1, 4, 5}, kAllPairs, variables, [](Rank& rank) {
    const Comm comm = rank.join();
    if (rank.index == 1) setenv("SENNIT_TOPO_FILE", "no-such-machine.xml", 1);
    EXPECT_EQ(sennit_comm_attach_cuda(comm, 0), SENNIT_ERROR_INVALID_ARGUMENT);
    EXPECT_THAT(sennit_last_error(), testing::HasSubstr("no-such-machine.xml"));

    unsetenv("SENNIT_TOPO_FILE");
    const auto rings = rings_in(log_of_attaching(rank));
    EXPECT_EQ(rings.empty(), rank.index != 0);
    // Of these four, GPUs 0 and 5 have no link, and neither have 1 and 4.
    for (const std::vector<int>& ring : rings) EXPECT_EQ(ring.at(0) + ring.at(2), 3);
  });
}

}  // namespace
}  // namespace sennit::test
