// Ranks are killed, stopped and cut off at random moments, also while the others shrink. The survivors must blame only
// them, agree on who is left, never see a wrong value, and give everything back.
// SENNIT_TEST_SEED chooses the rounds, and CHAOS_ROUNDS how many there are.
#include <malloc.h>

#include <numeric>
#include <thread>

#include "faults/arena.h"
#include "support/call.h"
#include "support/ints.h"
#include "support/random.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

enum class Blow : char { kNone = '-', kKill = 'k', kStop = 's', kCut = 'c', kPause = 'p' };
constexpr int kChaosHosts = 3;

struct Round {
  explicit Round(Random random) : seed(random.next()), blows(4 + random.index(3), Blow::kNone), hosts(blows.size()) {
    const int size = static_cast<int>(blows.size()), first = random.index(size);
    const bool is_spread = random.one_in(2);
    blows[first] = !random.one_in(3) ? Blow::kKill : is_spread && random.one_in(2) ? Blow::kCut : Blow::kStop;
    if (random.one_in(2))
      blows[(first + 1 + random.index(size - 1)) % size] = random.one_in(3) ? Blow::kPause : Blow::kKill;
    for (int rank = 0; rank < size; ++rank) {
      const int shared_hosts = blows[first] == Blow::kCut ? kChaosHosts - 1 : kChaosHosts;
      hosts[rank] = blows[rank] == Blow::kCut ? kChaosHosts - 1 : is_spread ? random.index(shared_hosts) : 0;
      microseconds.push_back(random.index(30'000));
      survivors += is_doomed(rank) ? 0 : 1;
    }
    algorithm = random.one_in(2) ? "auto" : random.pick(kAlgorithms);
  }

  bool is_doomed(int rank) const { return blows[rank] != Blow::kNone && blows[rank] != Blow::kPause; }

  uint64_t seed;
  std::vector<Blow> blows;
  Ranks hosts;
  std::vector<int> microseconds;  // until each rank's blow
  int survivors = 0;
  const char* algorithm;
};

// A sum or a gather whose result shows who took part, and in which step.
sennit_status take_step(const Round& round, const Comm& comm, const Ranks& members, int step) {
  Random random = Random(round.seed).branch(step);
  const size_t count = 1 + random.below(random.one_in(3) ? 100'000 : 50);
  const auto value_of = [&](int member) { return (1 << member) * (step % 1000 + 1); };
  const Ints input = ints(count, value_of(members[comm.rank()]));
  const bool sums = !random.one_in(3);
  Ints output = ints(sums ? count : count * members.size(), -1);
  const sennit_status status =
      sums ? sennit_all_reduce(input.data(), output.data(), count, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING)
           : sennit_all_gather(input.data(), output.data(), count, SENNIT_INT32, comm, SENNIT_BLOCKING);
  if (status != SENNIT_SUCCESS) return status;
  int total = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    total += value_of(members[i]);
    const int32_t* block = &output[sums ? 0 : i * count];
    EXPECT_TRUE(sums || all_are(Ints(block, block + count), value_of(members[i])));
  }
  EXPECT_TRUE(!sums || all_are(output, total));
  return status;
}

// The one case in which survivors stand aside, since they cannot know what the leader decided (docs/failures.md).
bool names_a_silent_leader(const Round& round, const Ranks& members, const std::string& error) {
  const auto leader = std::ranges::find_if(members, [&](int member) { return round.blows[member] != Blow::kKill; });
  return round.is_doomed(*leader) && error.find("fell silent in the last step") != std::string::npos &&
         error.find(": rank " + std::to_string(leader - members.begin()) + " (") != std::string::npos;
}

// False if this rank is left out.
bool shrink_after_failure(const Round& round, int self, std::optional<Comm>& comm, Ranks& members) {
  const std::string failure = sennit_last_error();
  const Ranks culprits = culprits_of(*comm);
  if (!round.is_doomed(self)) {
    EXPECT_FALSE(culprits.empty()) << failure;
    for (const int culprit : culprits) EXPECT_TRUE(round.is_doomed(members[culprit])) << failure;
  }
  Comm smaller;
  if (const sennit_status status = sennit_comm_shrink(*comm, nullptr, 0, smaller.out(), nullptr)) {
    const bool may_fail = round.is_doomed(self) || names_a_silent_leader(round, members, sennit_last_error());
    EXPECT_TRUE(failed_with(status, may_fail ? SENNIT_ERROR_REMOTE : SENNIT_SUCCESS));
    return false;
  }
  Ranks left;
  for (const int parent : parent_ranks(smaller)) left.push_back(members[parent]);
  members = left;
  comm.emplace(std::move(smaller));
  return true;
}

void endure(const Round& round, Rank& rank, std::optional<Comm>& comm) {
  Ranks members(rank.size);
  std::iota(members.begin(), members.end(), 0);
  for (int step = 0; step < 3 || std::ranges::any_of(members, [&](int member) { return round.is_doomed(member); });
       ++step) {
    if (take_step(round, *comm, members, step) == SENNIT_SUCCESS) continue;
    if (!shrink_after_failure(round, rank.index, comm, members)) return;
    const auto spared = std::ranges::count_if(members, [&](int member) { return !round.is_doomed(member); });
    ASSERT_TRUE(!round.is_doomed(rank.index) || spared == round.survivors) << "it went on apart from the others";
    step = -1;
  }
  EXPECT_EQ(std::ssize(members), round.survivors);
}

void play(const Round& round, Rank& rank, const Cluster& cluster) {
  cluster.enter(round.hosts[rank.index]);
  set_variables({{"SENNIT_LOG", "error"}});
  sennit_config config = config_with(round.algorithm);
  config.timeout_seconds = kSanitized ? 4 : 2.5;
  // Whatever a process keeps for good, it gets here.
  EXPECT_TRUE(works(rank.join(config)));
  rank.barrier();
  const Resources before = count_resources();
  const size_t heap_before = mallinfo2().uordblks;
  {
    std::optional<Comm> comm = rank.join(config);
    rank.barrier();
    const std::jthread fate([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(round.microseconds[rank.index]));
      const Blow blow = round.blows[rank.index];
      if (blow == Blow::kKill) rank.die();
      if (blow == Blow::kStop || blow == Blow::kPause)
        rank.stop_until(round.survivors, blow == Blow::kStop ? 60 : 0.05);
      if (blow == Blow::kCut) cluster.plug(round.hosts[rank.index], false);
    });
    endure(round, rank, comm);
    if (round.is_doomed(rank.index)) comm.reset();
    if (!round.is_doomed(rank.index)) rank.post();
  }
  if (round.is_doomed(rank.index)) return;
  constexpr size_t kAllocatorSlack = 256 << 10;
  wait_until([&] { return count_resources().threads <= before.threads; });
  EXPECT_LE(count_resources().descriptors, before.descriptors);
  EXPECT_LE(count_resources().shared_mappings, before.shared_mappings);
  EXPECT_LE(mallinfo2().uordblks, heap_before + kAllocatorSlack);
}

TEST(Chaos, SurvivorsGoOnThroughKillsStopsAndPartitions) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(kChaosHosts);
  const char* wanted = std::getenv("CHAOS_ROUNDS");
  const int rounds = wanted != nullptr ? std::atoi(wanted) : kSanitized ? 5 : 12;
  for (int number = 0; number < rounds && !HasFailure(); ++number) {
    const Round round(Random(test_seed()).branch(number));
    SCOPED_TRACE(
        testing::Message() << "round " << number << " of seed " << test_seed() << ": blows "
                           << std::string_view(reinterpret_cast<const char*>(round.blows.data()), round.blows.size())
                           << ", hosts " << testing::PrintToString(round.hosts) << ", " << round.algorithm);
    run_processes(static_cast<int>(round.blows.size()), [&](Rank& rank) { play(round, rank, cluster); });
    if (std::ranges::count(round.blows, Blow::kCut) != 0) cluster.plug(kChaosHosts - 1, true);
  }
}

}  // namespace
}  // namespace sennit::test
