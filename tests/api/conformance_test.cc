// Every collective against the reference. Rank count, algorithm, protocol and size are covered in full; type,
// operation, root, alignment, in-place and registration vary from call to call by a fixed seed. tests/cuda runs these
// too.
#include <span>
#include <vector>

#include "support/checked_call.h"
#include "support/launch.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;

// Room for an input and an output, each with a block for every rank.
size_t window_for(const Rank& rank, size_t block_bytes) { return 2 * rank.size * (block_bytes + kKiB); }

// Block sizes in bytes: on both sides of a packet's payload and of every likely slot size and threshold.
std::vector<size_t> edge_sizes() {
  std::vector<size_t> sizes = {0, 1};
  for (const size_t edge : {size_t{56}, size_t{512}}) sizes.insert(sizes.end(), {edge - 8, edge, edge + 1});
  for (size_t edge = kKiB; edge <= 128 * kKiB; edge *= 2) sizes.insert(sizes.end(), {edge - 8, edge, edge + 1});
  return sizes;
}

// Below full scale, each sweep takes a different part of the sizes.
void sweep(Endpoint& endpoint, std::span<const Collective> collectives, Random& random) {
  for (const Collective collective : collectives) {
    for (const size_t bytes : edge_sizes()) {
      if (!random.one_in(bytes > 16 * kKiB ? scaled(1, 12, 48) : scaled(1, 4, 12))) continue;
      ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, endpoint.size), endpoint));
    }
  }
}

class Conformance : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Ranks, Conformance, testing::Values(1, 2, 3, 4, 5, 8), testing::PrintToStringParamName());

TEST_P(Conformance, EveryCollectiveMatchesTheReferenceUnderEveryProtocol) {
  run_ranks(GetParam(), [](Rank& rank) {
    const auto device = make_device();
    Random random(rank.size);
    for (const char* protocol : {"auto", "packet", "staged", "direct"}) {
      SCOPED_TRACE(protocol);
      Endpoint endpoint(rank.join(config_with("auto", protocol)), *device, window_for(rank, 128 * kKiB));
      ASSERT_NO_FATAL_FAILURE(sweep(endpoint, kCollectives, random));
    }
  });
}

TEST_P(Conformance, EveryAlgorithmMatchesTheReferenceUnderEveryProtocol) {
  run_ranks(GetParam(), [](Rank& rank) {
    const auto device = make_device();
    Random random(100 + rank.size);
    for (const char* algorithm : kAlgorithms) {
      for (const char* protocol : kProtocols) {
        SCOPED_TRACE(std::string(algorithm) + ", " + protocol);
        Endpoint endpoint(rank.join(config_with(algorithm, protocol)), *device, window_for(rank, 128 * kKiB));
        ASSERT_NO_FATAL_FAILURE(sweep(endpoint, kMainCollectives, random));
      }
    }
  });
}

TEST(Collectives, ThirteenRanksMatchTheReference) {
  run_ranks(13, [](Rank& rank) {
    const auto device = make_device();
    Random random(13);
    Sieve sieve(scaled(1, 1, std::size(kAlgorithms)));
    for (const char* algorithm : kAlgorithms) {
      SCOPED_TRACE(algorithm);
      Endpoint endpoint(rank.join(config_with(algorithm)), *device, window_for(rank, 40 * kKiB));
      sieve.start_pass();
      for (const Collective collective : kCollectives) {
        for (const size_t bytes : {size_t{20}, 1 + random.below(scaled(40, 40, 4) * kKiB)}) {
          if (!sieve.takes_next()) continue;
          ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, rank.size), endpoint));
        }
      }
    }
  });
}

TEST(Collectives, EveryMixOfInPlaceAndRegisteredBuffersMatchesTheReference) {
  for (const int ranks : {2, 3}) {
    run_ranks(ranks, [](Rank& rank) {
      const auto device = make_device();
      Endpoint endpoint(rank.join(config_with("auto", "direct")), *device);
      Random random(1);
      for (const Collective collective : kCollectives) {
        for (const RankSet in_place : {kNoRank, kOddRanks, kEveryRank}) {
          for (const RankSet registered : {kNoRank, kOddRanks, ~kOddRanks, kEveryRank}) {
            Call call = random_call(random, collective, scaled(70, 70, 5) * kKiB, rank.size);
            call.in_place = in_place;
            call.registered_input = call.registered_output = registered;
            ASSERT_TRUE(runs_correctly(call, endpoint));
          }
        }
      }
    });
  }
}

void check_large(Rank& rank, const sennit_config& config, std::span<const Collective> collectives, Random& random) {
  SCOPED_TRACE(std::string(config.algorithm) + ", " + config.protocol);
  const auto device = make_device();
  const size_t bytes = scaled(2 * kMiB, kMiB, 96 * kKiB) + random.below(scaled(2 * kMiB, kKiB, kKiB));
  Endpoint endpoint(rank.join(config), *device, window_for(rank, bytes));
  for (const Collective collective : collectives) {
    ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, rank.size), endpoint));
  }
}

TEST(Collectives, BlocksLargerThanALinkMatchTheReference) {
  for (const int ranks : {2, 3}) {
    run_ranks(ranks, [](Rank& rank) {
      Random random(rank.size);
      check_large(rank, config_with("auto", "auto"), kCollectives, random);
      for (const char* protocol : kProtocols) {
        if (scale() != Scale::kFull && rank.size == 2) break;
        const Collective collectives[] = {kAllReduce, random.pick(kMainCollectives)};
        for (const char* algorithm : kAlgorithms)
          check_large(rank, config_with(algorithm, protocol), collectives, random);
      }
    });
  }
}

// Without this, the sweeps above might all be running one algorithm over one protocol.
TEST(Collectives, AllReduceRunsAsConfigured) {
  run_ranks(4, [](Rank& rank) {
    const auto device = make_device();
    for (const char* algorithm : kAlgorithms) {
      for (const char* protocol : kProtocols) {
        Endpoint endpoint(rank.join(config_with(algorithm, protocol)), *device);
        const Call call = {
            .count = scaled(32, 32, 4) * kKiB, .registered_input = kEveryRank, .registered_output = kEveryRank};
        ASSERT_TRUE(runs_correctly(call, endpoint));
        EXPECT_STREQ(endpoint.comm.info().algorithm, algorithm);
        // Halving and doubling forwards partial results, which peers cannot read in place.
        const bool can_lend = device->shares_windows() && algorithm != std::string("halving_doubling");
        if (protocol == std::string("direct") && !can_lend) continue;
        EXPECT_STREQ(endpoint.comm.info().protocol, protocol) << algorithm;
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
