// Literal answers that follow from docs/arithmetic.md. They pin the reference as well as the kernels.
#include <cmath>

#include "arithmetic/harness.h"

namespace sennit::arithmetic_test {
namespace {

using enum Type;
using enum Op;

struct Answer {
  const char* why;
  Type type;
  Op op;
  Column contributions;
  Bits result;
};

std::vector<Answer> answers() {
  return {
      {"127 + 1 wraps", kInt8, kSum, {0x7f, 1}, 0x80},
      {"16 * 17 wraps", kUint8, kProd, {16, 17}, 16},
      {"(2^32 + 1)^2 wraps", kUint64, kProd, {0x100000001, 0x100000001}, 0x200000001},
      {"-1 < 1", kInt16, kMin, {0xffff, 1}, 0xffff},
      {"65535 > 1", kUint16, kMin, {0xffff, 1}, 1},
      {"-2^63 < 0", kInt64, kMax, {0x8000000000000000, 0}, 0},
      {"-7 / 2 is -3", kInt32, kAvg, {0xfffffff9, 0}, 0xfffffffd},
      {"the sum wraps to -56 before the division", kInt8, kAvg, {100, 100}, 0xe4},
      {"the division is unsigned", kUint32, kAvg, {0xfffffffe, 1, 0}, 0x55555555},
      {"and", kUint8, kBitAnd, {0b1100, 0b1010}, 0b1000},
      {"or", kInt32, kBitOr, {0b1100, 0b1010}, 0b1110},
      {"xor", kInt64, kBitXor, {0b1100, 0b1010}, 0b0110},

      {"(2^24 + 1) + (1 + 1) is 2^24 + 2",
       kFloat32,
       kSum,
       {0x4b800000, 0x3f800000, 0x3f800000, 0x3f800000},
       0x4b800001},
      {"the fifth comes last", kFloat32, kSum, {0x4b800000, 0, 0xcb800000, 0, 0x3e800000}, 0x3e800000},
      {"subnormals are kept", kFloat32, kSum, {1, 2}, 3},
      {"infinity - infinity", kFloat32, kSum, {0x7f800000, 0xff800000}, 0x7fc00000},
      {"a lone NaN becomes canonical", kFloat32, kMax, {0xff800001}, 0x7fc00000},
      {"-0 < +0", kFloat32, kMin, {0, 0x80000000}, 0x80000000},
      {"+0 > -0", kFloat32, kMax, {0x80000000, 0}, 0},
      {"5 / 3, not 5 * (1 / 3)", kFloat32, kAvg, {0x40a00000, 0, 0}, 0x3fd55555},
      {"NaN beats -infinity", kFloat64, kMin, {0xfff0000000000000, 0xfff0000000000001}, 0x7ff8000000000000},
      {"-0 + -0", kFloat64, kSum, {0x8000000000000000, 0x8000000000000000}, 0x8000000000000000},

      {"2048 + 1 ties down to even", kFloat16, kSum, {0x6800, 0x3c00}, 0x6800},
      {"2050 + 1 ties up to even", kFloat16, kSum, {0x6801, 0x3c00}, 0x6802},
      {"2048 + 1 + 1 rounds once", kFloat16, kSum, {0x6800, 0x3c00, 0x3c00}, 0x6801},
      {"65504 + 16 overflows", kFloat16, kSum, {0x7bff, 0x4c00}, 0x7c00},
      {"65504 + 15 does not", kFloat16, kSum, {0x7bff, 0x4b80}, 0x7bff},
      {"an average divides before it rounds", kFloat16, kAvg, {0x7bff, 0x7bff}, 0x7bff},
      {"half the least subnormal ties to zero", kFloat16, kProd, {0x8001, 0x3800}, 0x8000},
      {"0 * infinity", kFloat16, kProd, {0, 0xfc00}, 0x7e00},
      {"256 + 1 ties down to even", kBfloat16, kSum, {0x4380, 0x3f80}, 0x4380},
      {"258 + 1 ties up to even", kBfloat16, kSum, {0x4381, 0x3f80}, 0x4382},
      {"overflow", kBfloat16, kSum, {0xff7f, 0xff7f}, 0xff80},
      {"a lone NaN becomes canonical", kBfloat16, kSum, {0xffff}, 0x7fc0},

      {"57344 * -2 saturates", kFloat8E5M2, kProd, {0x7b, 0xc0}, 0xfb},
      {"infinity + 1 stays infinite", kFloat8E5M2, kSum, {0x7c, 0x3c}, 0x7c},
      {"infinity - infinity", kFloat8E5M2, kSum, {0x7c, 0xfc}, 0x7e},
      {"8 + 1 ties down to even", kFloat8E5M2, kSum, {0x48, 0x3c}, 0x48},
      {"8 + 1 + 2^-16 is past the tie", kFloat8E5M2, kSum, {0x48, 0x3c, 0x01}, 0x49},
      {"57344^9 is infinite in float32", kFloat8E5M2, kProd, Column(9, 0x7b), 0x7c},
      {"448 + 448 saturates", kFloat8E4M3, kSum, {0x7e, 0x7e}, 0x7e},
      {"(-448)^15 is infinite in float32", kFloat8E4M3, kProd, Column(15, 0xfe), 0xfe},
      {"128 + 128 is a number", kFloat8E4M3, kSum, {0x70, 0x70}, 0x78},
      {"18 + 1 ties up to even", kFloat8E4M3, kSum, {0x59, 0x38}, 0x5a},
      {"a lone NaN loses its sign", kFloat8E4M3, kMin, {0xff}, 0x7f},
  };
}

TEST(Reference, GivesTheKnownAnswers) {
  for (const Answer& answer : answers()) {
    EXPECT_EQ(reference::reduce(answer.contributions, datatype(answer.type), static_cast<sennit_op>(answer.op)),
              answer.result)
        << name_of(answer.type) << ": " << answer.why;
  }
}

TEST(Reference, KnowsTheLimitsOfTheNarrowFloats) {
  const struct {
    sennit_datatype type;
    Bits bits;
    double value;
  } limits[] = {
      {SENNIT_FLOAT16, 0x0001, 0x1p-24},   {SENNIT_FLOAT16, 0x7bff, 65504},       {SENNIT_FLOAT16, 0xfc00, -HUGE_VAL},
      {SENNIT_BFLOAT16, 0x0001, 0x1p-133}, {SENNIT_BFLOAT16, 0x7f7f, 0x1.fep127}, {SENNIT_FLOAT8_E5M2, 0x01, 0x1p-16},
      {SENNIT_FLOAT8_E5M2, 0xfb, -57344},  {SENNIT_FLOAT8_E4M3, 0x01, 0x1p-9},    {SENNIT_FLOAT8_E4M3, 0x7e, 448},
  };
  for (const auto& limit : limits) {
    EXPECT_EQ(reference::decode(limit.bits, limit.type), limit.value);
    EXPECT_EQ(reference::encode(limit.value, limit.type), limit.bits);
  }
}

TEST(Reference, ScalingWrapsIntegersAndRoundsFloatsToTheirType) {
  EXPECT_EQ(reference::scale(100, 0xfd, SENNIT_INT8), 0xd4);             // 100 * -3 is -44
  EXPECT_EQ(reference::scale(0x3f81, 0x3fc0, SENNIT_BFLOAT16), 0x3fc2);  // 129 * 1.5 ties to 194, in 128ths
}

using KnownAnswers = KernelTest;
SENNIT_FOR_EACH_INSTRUCTION_SET(KnownAnswers);

TEST_P(KnownAnswers, ComeOutInEveryLane) {
  constexpr size_t kCount = 67;
  for (const Answer& answer : answers()) {
    std::vector<Column> sources;
    for (Bits contribution : answer.contributions) sources.emplace_back(kCount, contribution);
    Problem problem = fold_problem(answer.type, answer.op, sources);
    problem.expected = pack(Column(kCount, answer.result), answer.type);
    EXPECT_TRUE(solves(problem)) << answer.why;
  }
}

}  // namespace
}  // namespace sennit::arithmetic_test
