// The arithmetic of every type and operation, against the reference.
#include "arithmetic/harness.h"

namespace sennit::arithmetic_test {
namespace {

using Results = KernelTest;
SENNIT_FOR_EACH_INSTRUCTION_SET(Results);

TEST_P(Results, OnlyBitwiseFoldsOfFloatsAreMissing) {
  for (int type = 0; type < kTypeCount; ++type) {
    for (int op = 0; op < kOpCount; ++op) {
      const bool refused = reference::is_float(type) && (op == SENNIT_BAND || op == SENNIT_BOR || op == SENNIT_BXOR);
      EXPECT_EQ(kernels().fold[type][op] == nullptr, refused) << kTypeTraits[type].name << " " << kOpNames[op];
    }
  }
}

TEST_P(Results, SpecialValuesMatchAloneInPairsAndInTrees) {
  for (Type type : all_types()) {
    const Column special = special_values(type);
    const std::vector<Column> pairs = all_pairs(special, special);
    const Column reversed(pairs[0].rbegin(), pairs[0].rend());
    for (Op op : ops_of(type)) {
      EXPECT_TRUE(solves(fold_problem(type, op, {special})));
      EXPECT_TRUE(solves(fold_problem(type, op, pairs)));
      EXPECT_TRUE(solves(fold_problem(type, op, {pairs[0], pairs[1], reversed})));
    }
    for (Bits scalar : special) EXPECT_TRUE(solves(scale_problem(type, special, scalar)));
  }
}

TEST_P(Results, RandomPatternsMatch) {
  for (Type type : all_types()) {
    for (size_t sources : {2, 3, 5}) {
      const std::vector<Column> values = random_patterns(type, sources, 2000, sources);
      for (Op op : ops_of(type)) EXPECT_TRUE(solves(fold_problem(type, op, values)));
      EXPECT_TRUE(solves(scale_problem(type, values[0], values[1][0])));
    }
  }
}

TEST_P(Results, EveryPairOf8BitPatternsMatches) {
  for (Type type : types_of_size(1)) {
    const Column patterns = all_patterns(type);
    const std::vector<Column> pairs = all_pairs(patterns, patterns);
    for (Op op : ops_of(type)) EXPECT_TRUE(solves(fold_problem(type, op, pairs)));
    for (Bits scalar : patterns) ASSERT_TRUE(solves(scale_problem(type, patterns, scalar)));
  }
}

TEST_P(Results, Every16BitPatternMatches) {
  for (Type type : types_of_size(2)) {
    const Column patterns = all_patterns(type);
    const Column partners = random_patterns(type, 1, patterns.size(), 16)[0];
    EXPECT_TRUE(solves(fold_problem(type, Op::kSum, {patterns})));
    for (Op op : {Op::kSum, Op::kProd, Op::kMin, Op::kMax, Op::kAvg}) {
      EXPECT_TRUE(solves(fold_problem(type, op, {patterns, partners})));
    }
    // Times 1.5, every other float is a tie.
    EXPECT_TRUE(solves(scale_problem(type, patterns, reference::encode(is_float(type) ? 1.5 : 3, datatype(type)))));
  }
}

// A third contribution far below the last place decides a tie between the first two, unless it is rounded away early.
TEST_P(Results, NarrowFloatsRoundOnlyOnce) {
  for (Type type : {Type::kFloat8E4M3, Type::kFloat8E5M2}) {
    const Column patterns = all_patterns(type);
    std::vector<Column> sources = all_pairs(patterns, patterns);
    sources.emplace_back(sources[0].size(), 1);
    for (Op op : {Op::kSum, Op::kAvg, Op::kProd}) EXPECT_TRUE(solves(fold_problem(type, op, sources)));
  }
}

// The float32 arrays go to other CPUs, so the order of their elements matters.
TEST_P(Results, NarrowFloatsWidenAndRoundElementByElement) {
  for (Type type : {Type::kFloat16, Type::kBfloat16, Type::kFloat8E4M3, Type::kFloat8E5M2}) {
    Column narrow = all_patterns(type), wide = random_patterns(Type::kFloat32, 1, 20'001, 1)[0];
    narrow.push_back(1);  // a part of a vector
    Array widened(narrow.size() * sizeof(float));
    kernels().widen[static_cast<int>(type)](pack(narrow, type).data(), widened.data(), narrow.size());
    for (size_t i = 0; i < narrow.size(); ++i) {
      const Bits got = wide.emplace_back(reference::load(widened.data(), i, SENNIT_FLOAT32));
      // Encoding makes all NaNs alike.
      ASSERT_EQ(reference::encode(reference::decode(got, SENNIT_FLOAT32), SENNIT_FLOAT32),
                reference::encode(reference::decode(narrow[i], datatype(type)), SENNIT_FLOAT32))
          << name_of(type) << " " << i;
    }
    Column expected;
    for (Bits bits : wide)
      expected.push_back(reference::encode(reference::decode(bits, SENNIT_FLOAT32), datatype(type)));
    Array rounded(wide.size() * size_of(type));
    kernels().round[static_cast<int>(type)](pack(wide, Type::kFloat32).data(), rounded.data(), wide.size());
    EXPECT_TRUE(rounded == pack(expected, type)) << name_of(type);
  }
}

TEST_P(Results, UpTo70SourcesFoldInThePairwiseOrder) {
  for (size_t sources = 1; sources <= 70; ++sources) {
    for (Type type : all_types()) {
      // A line and a part of one, since they fold by different code. Only sums need to try every count.
      const size_t count = 88 / size_of(type);
      for (Op op : ops_of(type)) {
        if (op != Op::kSum && sources > 9 && sources % 16 != 1) continue;
        ASSERT_TRUE(solves(fold_problem(type, op, telling_values(type, op, sources, count))));
      }
    }
  }
}

TEST_P(Results, ThousandsOfSourcesFoldInThePairwiseOrder) {
  for (Type type : {Type::kFloat64, Type::kFloat32, Type::kBfloat16, Type::kFloat8E5M2, Type::kInt16}) {
    EXPECT_TRUE(solves(fold_problem(type, Op::kAvg, telling_values(type, Op::kAvg, 3001, 88 / size_of(type)))));
  }
}

// The quotient of one source, in the test's own arithmetic, since the reference divides only by the source count.
Bits quotient(Bits dividend, uint32_t divisor, Type type) {
  const double value = reference::decode(dividend, datatype(type));
  if (type == Type::kFloat64) return reference::encode(value / divisor, datatype(type));
  if (is_float(type)) return reference::encode(static_cast<float>(value) / static_cast<float>(divisor), datatype(type));
  if (value >= 0) return dividend / divisor;
  const Bits magnitude = -dividend & reference::encode(-1, datatype(type));
  return -(magnitude / divisor);
}

TEST_P(Results, AnAverageDividesByItsDivisorWhateverTheSourceCount) {
  for (Type type : all_types()) {
    Column dividends = random_patterns(type, 1, 1000, 7)[0];
    for (Bits special : special_values(type)) dividends.push_back(special);
    for (uint32_t divisor : {1U, 2U, 3U, 7U, 127U, 128U, 255U, 256U, 257U, 65535U, 65536U, 0x7fffffffU, 0xffffffffU}) {
      Column expected;
      for (Bits dividend : dividends) expected.push_back(quotient(dividend, divisor, type));
      const auto run = [=](const host::Kernels& set, host::Operands operands) {
        operands.divisor = divisor;
        set.fold[static_cast<int>(type)][static_cast<int>(Op::kAvg)](operands);
      };
      const std::string name = std::string(name_of(type)) + " divided by " + std::to_string(divisor);
      ASSERT_TRUE(solves({name, size_of(type), {pack(dividends, type)}, pack(expected, type), run}));
    }
  }
}

}  // namespace
}  // namespace sennit::arithmetic_test
