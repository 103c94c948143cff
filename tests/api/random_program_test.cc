// Random programs of collectives, sends, groups and streams over two communicators. All ranks issue the calls in one
// order, but each chooses its own streams. SENNIT_TEST_SEED=N picks other programs; SENNIT_TEST_SEED=random, new ones.
// tests/cuda runs these too.
#include <algorithm>
#include <cstdio>
#include <deque>

#include "support/checked_call.h"
#include "support/launch.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

constexpr int kRanksOfFirstJobs[] = {2, 3, 4, 8};
constexpr size_t kBatchBytes = size_t{2} << 20;  // of input, at most, on one rank
constexpr size_t kWindowBytes = 2 * kBatchBytes + (64 << 10);

// Mostly small, now and then larger than all of a link's slots.
size_t random_bytes(Random& random) {
  return random.below(size_t{2} << random.below(random.one_in(10) ? scaled(19, 19, 17) : scaled(15, 15, 13)));
}

void issue_all(const std::deque<CheckedCall>& calls, Device& device, Random& shared, Random& mine) {
  int depth = 0;
  for (const CheckedCall& call : calls) {
    for (; shared.one_in(4); ++depth) ASSERT_OK(sennit_group_start());
    ASSERT_OK(call.issue(device.stream(mine.index(Device::kStreams))));
    for (; depth > 0 && shared.one_in(3); --depth) ASSERT_OK(sennit_group_end());
  }
  for (; depth > 0; --depth) ASSERT_OK(sennit_group_end());
}

// `shared` gives all ranks the same numbers, so a call takes just one of them whatever its communicator's size.
void run_batch(Endpoint& world, Endpoint& half, Random& shared, Random& mine) {
  std::deque<CheckedCall> calls;
  size_t room = kBatchBytes / world.size;
  for (size_t left = 1 + shared.below(12); left > 0; --left) {
    Random random(shared.next());
    Endpoint& endpoint = random.one_in(3) ? half : world;
    const Collective collective = random.pick(kCollectives);
    const size_t bytes = std::min(random_bytes(random), room / 2);
    room -= bytes;
    calls.emplace_back(random_call(random, collective, bytes, endpoint.size), endpoint);
  }
  issue_all(calls, world.device, shared, mine);
  EXPECT_OK(world.device.synchronize());
  for (const CheckedCall& call : calls) ASSERT_TRUE(call.verify());
}

sennit_config random_config(Random& random) {
  const char* algorithm = random.one_in(2) ? "auto" : random.pick(kAlgorithms);
  return config_with(algorithm, random.one_in(2) ? "auto" : random.pick(kProtocols));
}

void run_job(Rank& rank, Random shared) {
  Random mine = shared.branch(rank.index);
  const sennit_config world_config = random_config(shared);
  const sennit_config half_config = random_config(shared);
  SCOPED_TRACE(testing::Message() << rank.size << " ranks; world: " << world_config.algorithm << ", "
                                  << world_config.protocol << "; half: " << half_config.algorithm << ", "
                                  << half_config.protocol);
  const auto device = make_device();
  Endpoint world(rank.join(world_config), *device, kWindowBytes);
  Comm child;
  ASSERT_OK(sennit_comm_split(world.comm, mine.index(2), mine.index(4), child.out(), &half_config));
  Endpoint half(std::move(child), *device, kWindowBytes);
  for (size_t batch = 0; batch < scaled(16, 8, 10); ++batch) {
    ASSERT_NO_FATAL_FAILURE(run_batch(world, half, shared, mine));
  }
}

void run_programs(RanksAs mode) {
  const uint64_t seed = test_seed();
  std::printf("SENNIT_TEST_SEED=%llu\n", static_cast<unsigned long long>(seed));
  for (size_t job = 0; job < scaled(12, 4, 6) && !testing::Test::HasFailure(); ++job) {
    Random random = Random(seed).branch(job).branch(mode == RanksAs::kThreads ? 1 : 0);
    const int ranks = job < std::size(kRanksOfFirstJobs) ? kRanksOfFirstJobs[job] : 1 + random.index(8);
    run_ranks(ranks, mode, [&](Rank& rank) { run_job(rank, random); });
  }
}

TEST(RandomPrograms, MatchTheReferenceAmongProcesses) { run_programs(RanksAs::kProcesses); }
TEST(RandomPrograms, MatchTheReferenceAmongThreads) { run_programs(RanksAs::kThreads); }

}  // namespace
}  // namespace sennit::test
