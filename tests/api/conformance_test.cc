// Every collective against the reference. Rank count, algorithm, protocol and size are covered in full; type,
// operation, root, alignment, in-place and registration vary from call to call by a fixed seed.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <vector>

#include "support/checked_call.h"
#include "support/launch.h"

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

// Under a sanitizer, each sweep takes a different part of the sizes.
void sweep(Endpoint& endpoint, std::span<const Collective> collectives, Random& random) {
  for (const Collective collective : collectives) {
    for (const size_t bytes : edge_sizes()) {
      if (kSanitized && !random.one_in(bytes > 16 * kKiB ? 12 : 4)) continue;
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
    for (const char* algorithm : kAlgorithms) {
      SCOPED_TRACE(algorithm);
      Endpoint endpoint(rank.join(config_with(algorithm)), *device, window_for(rank, 40 * kKiB));
      for (const Collective collective : kCollectives) {
        for (const size_t bytes : {size_t{20}, 1 + random.below(40 * kKiB)}) {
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
            Call call = random_call(random, collective, 70 * kKiB, rank.size);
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
  const size_t bytes = kSanitized ? kMiB + random.below(kKiB) : 2 * kMiB + random.below(2 * kMiB);
  Endpoint endpoint(rank.join(config), *device, window_for(rank, bytes));
  for (const Collective collective : collectives) {
    ASSERT_TRUE(runs_correctly(random_call(random, collective, bytes, rank.size), endpoint));
  }
}

TEST(Collectives, BlocksOfSeveralMebibytesMatchTheReference) {
  for (const int ranks : {2, 3}) {
    run_ranks(ranks, [](Rank& rank) {
      Random random(rank.size);
      check_large(rank, config_with("auto", "auto"), kCollectives, random);
      for (const char* protocol : kProtocols) {
        if (kSanitized && rank.size == 2) break;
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
        const Call call = {.count = 32 * kKiB, .registered_input = kEveryRank, .registered_output = kEveryRank};
        ASSERT_TRUE(runs_correctly(call, endpoint));
        EXPECT_STREQ(endpoint.comm.info().algorithm, algorithm);
        // Halving and doubling forwards partial results, which peers cannot read in place.
        if (algorithm == std::string("halving_doubling") && protocol == std::string("direct")) continue;
        EXPECT_STREQ(endpoint.comm.info().protocol, protocol) << algorithm;
      }
    }
  });
}

// Guard bytes catch a stray write; only a missing page catches a stray read.
TEST(Collectives, ReadNothingOutsideTheirBuffers) {
  run_ranks(3, [](Rank& rank) {
    const size_t page = getpagesize();
    auto* pages = static_cast<uint8_t*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages + page, page, PROT_READ | PROT_WRITE), 0);
    for (const char* protocol : kProtocols) {
      const Comm comm = rank.join(config_with("auto", protocol));
      for (const size_t count : {1, 7, 55, 57, 513, 4095}) {
        for (uint8_t* data : {pages + page, pages + 2 * page - count}) {
          std::fill_n(data, count, 5);
          ASSERT_OK(sennit_all_reduce(data, data, count, SENNIT_UINT8, SENNIT_SUM, comm, SENNIT_BLOCKING));
          ASSERT_OK(sennit_broadcast(data, data, count, SENNIT_UINT8, 1, comm, SENNIT_BLOCKING));
          EXPECT_EQ(std::count(data, data + count, 15), count);
        }
      }
    }
    munmap(pages, 3 * page);
  });
}

}  // namespace
}  // namespace sennit::test
