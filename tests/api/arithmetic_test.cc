// The promises of docs/arithmetic.md, across real ranks. tests/cuda runs these too.
#include <algorithm>
#include <functional>
#include <string_view>

#include "api/reproducible.h"
#include "support/checked_call.h"
#include "support/launch.h"
#include "support/process.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

void check_float_types(Endpoint& endpoint, Collective collective, Values values, Sieve& sieve) {
  Random random(endpoint.size);
  sieve.start_pass();
  for (const sennit_datatype type : kFloatTypes) {
    for (const sennit_op op : kFloatOps) {
      if (!sieve.takes_next()) continue;
      ASSERT_TRUE(runs_correctly(
          {collective, 203, type, op, random.index(endpoint.size), values, kNoRank, kNoRank, kNoRank, random.next()},
          endpoint));
    }
  }
}

class Arithmetic : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Ranks, Arithmetic, testing::Values(1, 2, 3, 5, 8), testing::PrintToStringParamName());

TEST_P(Arithmetic, EveryTypeAndOperationMatchesTheReferenceUnderEveryAlgorithm) {
  run_ranks(GetParam(), [](Rank& rank) {
    const auto device = make_device();
    Random random(rank.size);
    Sieve usual(scaled(1, 1, std::size(kAlgorithms))), special = usual;
    for (const char* algorithm : kAlgorithms) {
      SCOPED_TRACE(algorithm);
      Endpoint endpoint(rank.join(config_with(algorithm)), *device);
      usual.start_pass();
      for (const sennit_datatype type : kTypes) {
        for (const sennit_op op : kOps) {
          if (!accepts(type, op) || !usual.takes_next()) continue;
          Call call = random_call(random, random.one_in(2) ? kAllReduce : random.pick(kReductions), 0, rank.size);
          call.count = 1 + random.below(random.one_in(8) ? 5000 : 100);
          call.type = type;
          call.op = op;
          ASSERT_TRUE(runs_correctly(call, endpoint));
        }
      }
      check_float_types(endpoint, kAllReduce, Values::kSpecial, special);
    }
  });
}

TEST_P(Arithmetic, OneShotAndTwoShotFoldPairwiseAndRoundOnce) {
  run_ranks(GetParam(), [](Rank& rank) {
    const auto device = make_device();
    Endpoint one_shot(rank.join(config_with("one_shot")), *device);
    Endpoint two_shot(rank.join(config_with("two_shot")), *device);
    Sieve sieve(scaled(1, 1, 5));
    for (const Values values : {Values::kRounded, Values::kExtreme}) {
      for (const Collective collective : kReductions) check_float_types(one_shot, collective, values, sieve);
      for (const Collective collective : {kAllReduce, kReduce}) check_float_types(two_shot, collective, values, sieve);
    }
  });
}

TEST(Order, FiveRanksAddAsTheManualSays) {
  run_ranks(5, [](Rank& rank) {
    // ((2^24 + 0) + (1 + 1)) - 2^24 is 2. From the left it is 0, as each 1 is rounded away.
    const float terms[] = {0x1p24f, 0, 1, 1, -0x1p24f};
    const auto device = make_device();
    const auto buffer = device->allocate(sizeof(float), Memory::kPlain);
    for (const char* algorithm : {"one_shot", "two_shot"}) {
      const Comm comm = rank.join(config_with(algorithm));
      float sum = terms[rank.index];
      device->upload(buffer.get(), reinterpret_cast<std::byte*>(&sum), sizeof sum);
      ASSERT_OK(sennit_all_reduce(buffer.get(), buffer.get(), 1, SENNIT_FLOAT32, SENNIT_SUM, comm, device->stream(0)));
      ASSERT_OK(device->synchronize());
      device->download(reinterpret_cast<std::byte*>(&sum), buffer.get(), sizeof sum);
      EXPECT_EQ(sum, 2) << algorithm;
    }
  });
}

TEST(Order, NarrowFloatsRoundOnceAtEverySizeByDefault) {
  run_ranks(5, [](Rank& rank) {
    const auto device = make_device();
    Endpoint endpoint(rank.join(), *device);
    Sieve sieve(scaled(1, 1, 4));
    for (const sennit_datatype type : {SENNIT_FLOAT16, SENNIT_BFLOAT16, SENNIT_FLOAT8_E4M3, SENNIT_FLOAT8_E5M2}) {
      sieve.start_pass();
      for (const Collective collective : kReductions) {
        for (const size_t count : {size_t{50}, size_t{9'000}, scaled(600'000, 70'000, 60'000)}) {
          if (!sieve.takes_next()) continue;
          ASSERT_TRUE(runs_correctly({collective, count, type, SENNIT_AVG, 3, Values::kRounded}, endpoint));
        }
      }
    }
  });
}

uint64_t digest_of_result(const Call& call, Endpoint& endpoint) {
  const CheckedCall checked(call, endpoint);
  EXPECT_OK(checked.issue(endpoint.device.stream(0)));
  EXPECT_OK(endpoint.device.synchronize());
  const std::vector<std::byte> result = checked.result();
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(result.data()), result.size()});
}

TEST(Order, TheBitsDependOnNeitherRankNorProtocolNorPlacement) {
  run_ranks(5, [](Rank& rank) {
    const auto device = make_device();
    for (const char* algorithm : {"auto", "one_shot", "two_shot", "ring", "tree", "halving_doubling"}) {
      Endpoint packet(rank.join(config_with(algorithm, "packet")), *device);
      Endpoint staged(rank.join(config_with(algorithm, "staged")), *device);
      Endpoint direct(rank.join(config_with(algorithm, "direct")), *device, size_t{2} << 20);
      for (const Collective collective : {kAllReduce, kReduce, kReduceScatter}) {
        for (const size_t count : {size_t{77}, scaled(50'001, 9'001, 1'501)}) {
          Call call = {collective, count, count == 77 ? SENNIT_BFLOAT16 : SENNIT_FLOAT32,
                       SENNIT_SUM, 1,     Values::kRounded};
          SCOPED_TRACE(std::string(algorithm) + ": " + describe(call));
          const uint64_t digest = digest_of_result(call, packet);
          if (collective == kAllReduce) {
            EXPECT_EQ(std::ranges::count(rank.all_gather(digest), digest), rank.size);
          }
          EXPECT_EQ(digest_of_result(call, staged), digest);
          for (const RankSet ranks : {kNoRank, kOddRanks, kEveryRank}) {
            call.in_place = ~ranks;
            call.registered_input = call.registered_output = ranks;
            EXPECT_EQ(digest_of_result(call, direct), digest);
          }
        }
      }
    }
  });
}

TEST(Order, ReproducibleModeKeepsItWhateverIsForced) {
  // Two ranks keep the forced algorithm.
  for (const int ranks : {2, 5}) {
    run_ranks(ranks, [](Rank& rank) {
      const auto device = make_device();
      Random random(rank.size);
      for (const char* algorithm : {"ring", "tree", "halving_doubling"}) {
        SCOPED_TRACE(algorithm);
        Endpoint endpoint(rank.join(reproducible_config(algorithm, random.pick(kProtocols))), *device, 0);
        EXPECT_EQ(expect_pairwise_results(endpoint, random, scaled(400'000, 40'000, 2'000)).contains(algorithm),
                  rank.size == 2);
        for (const Call& exact : {Call{.type = SENNIT_INT32}, Call{.op = SENNIT_MAX}}) {
          ASSERT_TRUE(runs_correctly(exact, endpoint));
          EXPECT_STREQ(endpoint.comm.info().algorithm, algorithm);
        }
      }
    });
  }
}

TEST(Order, ReproducibleModeGivesTheSameBitsInAnyBuckets) {
  run_ranks(6, [](Rank& rank) {
    const auto device = make_device();
    Endpoint endpoint(rank.join(reproducible_config("ring")), *device, 0);
    for (const sennit_datatype type : {SENNIT_FLOAT32, SENNIT_BFLOAT16}) {
      expect_same_bits_in_any_buckets(endpoint, type, scaled(300'000, 40'000, 3'000));
    }
  });
}

}  // namespace
}  // namespace sennit::test
