// The promises of docs/arithmetic.md, across real ranks.
#include <algorithm>
#include <cfenv>
#include <functional>
#include <string_view>

#include "support/checked_call.h"
#include "support/launch.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace sennit::test {
namespace {

void check_float_types(Endpoint& endpoint, Collective collective, Values values) {
  Random random(endpoint.size);
  for (const sennit_datatype type : kFloatTypes) {
    for (const sennit_op op : kFloatOps) {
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
    for (const char* algorithm : kAlgorithms) {
      SCOPED_TRACE(algorithm);
      Endpoint endpoint(rank.join(config_with(algorithm)), *device);
      for (const sennit_datatype type : kTypes) {
        for (const sennit_op op : kOps) {
          if (!accepts(type, op)) continue;
          Call call = random_call(random, random.one_in(2) ? kAllReduce : random.pick(kReductions), 0, rank.size);
          call.count = 1 + random.below(random.one_in(8) ? 5000 : 100);
          call.type = type;
          call.op = op;
          ASSERT_TRUE(runs_correctly(call, endpoint));
        }
      }
      check_float_types(endpoint, kAllReduce, Values::kSpecial);
    }
  });
}

TEST_P(Arithmetic, OneShotAndTwoShotFoldPairwiseAndRoundOnce) {
  run_ranks(GetParam(), [](Rank& rank) {
    const auto device = make_device();
    Endpoint one_shot(rank.join(config_with("one_shot")), *device);
    Endpoint two_shot(rank.join(config_with("two_shot")), *device);
    for (const Values values : {Values::kRounded, Values::kExtreme}) {
      for (const Collective collective : kReductions) check_float_types(one_shot, collective, values);
      for (const Collective collective : {kAllReduce, kReduce}) check_float_types(two_shot, collective, values);
    }
  });
}

TEST(Order, FiveRanksAddAsTheManualSays) {
  run_ranks(5, [](Rank& rank) {
    // ((2^24 + 0) + (1 + 1)) - 2^24 is 2. From the left it is 0, as each 1 is rounded away.
    const float terms[] = {0x1p24f, 0, 1, 1, -0x1p24f};
    for (const char* algorithm : {"one_shot", "two_shot"}) {
      const Comm comm = rank.join(config_with(algorithm));
      float sum = terms[rank.index];
      ASSERT_OK(sennit_all_reduce(&sum, &sum, 1, SENNIT_FLOAT32, SENNIT_SUM, comm, SENNIT_BLOCKING));
      EXPECT_EQ(sum, 2) << algorithm;
    }
  });
}

TEST(Order, NarrowFloatsRoundOnceAtEverySizeByDefault) {
  run_ranks(5, [](Rank& rank) {
    const auto device = make_device();
    Endpoint endpoint(rank.join(), *device);
    for (const sennit_datatype type : {SENNIT_FLOAT16, SENNIT_BFLOAT16, SENNIT_FLOAT8_E4M3, SENNIT_FLOAT8_E5M2}) {
      for (const Collective collective : kReductions) {
        for (const size_t count : {50, 9'000, kSanitized ? 70'000 : 600'000}) {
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
        for (const size_t count : {77, kSanitized ? 9'001 : 50'001}) {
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

#ifdef __x86_64__
constexpr uint64_t kFlushToZero = 0x8040;  // and treat subnormal inputs as zero
uint64_t control_bits() { return _mm_getcsr() & ~0x3fU; }
void set_control_bits(uint64_t bits) { _mm_setcsr(bits); }
#else
constexpr uint64_t kFlushToZero = 0x1080000;  // FZ and FZ16
uint64_t control_bits() { return __builtin_aarch64_get_fpcr(); }
void set_control_bits(uint64_t bits) { __builtin_aarch64_set_fpcr(bits); }
#endif

void check_in_mode(const Call& call, Endpoint& endpoint, int rounding, int stream) {
  const CheckedCall checked(call, endpoint);
  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fesetround(rounding);
  set_control_bits(control_bits() | kFlushToZero);
  const uint64_t before = control_bits();
  // The device starts a stream's thread at first use, so that thread inherits this mode.
  const sennit_status status = checked.issue(endpoint.device.stream(stream));
  const uint64_t after = control_bits();
  std::fesetenv(&usual);
  EXPECT_OK(status);
  EXPECT_OK(endpoint.device.synchronize());
  EXPECT_TRUE(checked.verify());
  EXPECT_EQ(after, before);
}

TEST(FloatingPointMode, HasNoEffectAndIsPreserved) {
  run_ranks(3, [](Rank& rank) {
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const auto device = make_device();
    Endpoint endpoint(rank.join(config_with("two_shot")), *device);
    Random random(1);
    for (const sennit_datatype type : kFloatTypes) {
      for (const sennit_op op : kFloatOps) {
        for (const Values values : {Values::kRounded, Values::kExtreme}) {
          const Call call = {kAllReduce, random.one_in(2) ? 101U : 3001U, type, op, 0, values};
          check_in_mode(call, endpoint, modes[rank.index], random.index(2));
        }
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
