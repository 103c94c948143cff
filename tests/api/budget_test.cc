// What a communicator may cost: no allocation in a warm call, and 16 MiB a rank among eight.
#include <fstream>
#include <numeric>

#include "api/count_allocations.h"
#include "support/checked_call.h"
#include "support/issue.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

TEST(Budget, TheCounterSeesTheLibrarysAllocations) {
  run_alone([] {
    const size_t before = count_allocations();
    const HostStream stream;
    EXPECT_GT(count_allocations(), before);
  });
}

// Every collective, small to large, plain and registered. Each call runs twice to warm it, and then must not allocate.
void expect_no_allocation(int stream, bool grouped) {
  for (const int ranks : {2, 5}) {
    run_processes(ranks, [&](Rank& rank) {
      const auto device = make_device();
      Endpoint endpoint(rank.join(), *device, 4 * kMiB);
      Random random(1);
      for (const Collective collective : kCollectives) {
        for (const size_t bytes : {8, 5'000, 300'000}) {
          const Call call = random_call(random, collective, bytes, ranks);
          const CheckedCall checked(call, endpoint);
          size_t failures = 0;
          const auto run = [&] {
            if (grouped) failures += sennit_group_start() != SENNIT_SUCCESS;
            failures += checked.issue(device->stream(stream)) != SENNIT_SUCCESS;
            if (grouped) failures += sennit_group_end() != SENNIT_SUCCESS;
            failures += device->synchronize() != SENNIT_SUCCESS;
          };
          run();
          run();
          const size_t before = count_allocations();
          for (int again = 0; again < 3; ++again) run();
          const size_t allocations = count_allocations() - before;
          ASSERT_EQ(failures, 0) << sennit_last_error();
          EXPECT_EQ(allocations, 0) << describe(call);
        }
      }
    });
  }
}

TEST(Budget, AWarmBlockingCallAllocatesNothing) { expect_no_allocation(0, false); }
TEST(Budget, AWarmGroupAllocatesNothing) { expect_no_allocation(0, true); }
TEST(Budget, AWarmCallOnAStreamAllocatesNothing) { expect_no_allocation(1, false); }

// This process's part of the pages that it holds: one shared by several counts as a fraction.
size_t proportional_bytes() {
  size_t bytes = 0;
  std::ifstream rollup("/proc/self/smaps_rollup");
  for (std::string line; std::getline(rollup, line);) {
    if (line.starts_with("Pss_Anon:") || line.starts_with("Pss_Shmem:")) {
      bytes += std::stoul(line.substr(line.find(':') + 1)) * 1024;
    }
  }
  return bytes;
}

void run_on_zeros(const Call& call, const Rank& rank, sennit_comm comm, std::vector<std::byte>& memory) {
  const Layout layout = lay_out(call, rank.size, rank.index);
  ASSERT_OK(issue({call, layout, memory.data(), memory.data() + memory.size() / 2, comm, SENNIT_BLOCKING}, rank.index));
}

TEST(Budget, EightRanksHoldAtMostSixteenMebibytesEachAfterEveryCollective) {
  for (const char* protocol : {"auto", "staged"}) {
    run_processes(8, [&](Rank& rank) {
      std::vector<std::byte> memory(50 * kMiB);
      rank.barrier();
      const size_t before = proportional_bytes();
      const Comm comm = rank.join(config_with("auto", protocol));
      for (const Collective collective : kCollectives) {
        for (const size_t bytes : {size_t{64}, size_t{4096}, kMiB / 8, 3 * kMiB}) {
          run_on_zeros({.collective = collective, .count = bytes / 4, .root = collective % 8}, rank, comm, memory);
        }
      }
      run_on_zeros({kAllReduce, 6 * kMiB}, rank, comm, memory);
      rank.barrier();
      const std::vector<uint64_t> growth = rank.all_gather(proportional_bytes() - before);
      const size_t measured = std::accumulate(growth.begin(), growth.end(), uint64_t{0}) / rank.size;
      const size_t reported = comm.info().memory_bytes;
      EXPECT_GT(measured, 0);
      EXPECT_LE(measured, 16 * kMiB);
      EXPECT_LE(reported, 16 * kMiB);
      EXPECT_LE(measured, reported + kMiB) << "the library reports less than it holds";
    });
  }
}

}  // namespace
}  // namespace sennit::test
