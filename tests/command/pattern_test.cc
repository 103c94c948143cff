// The benchmark's expected results, held against the reference arithmetic.
#include "bench/pattern.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "reference/reference.h"

namespace sennit::test {
namespace {

using command::Pattern;
using reference::Bits;

constexpr size_t kPositions = 40;

struct Sample {
  sennit_datatype type;
  sennit_op op;                          // a sum, for a pre-multiplied sum
  std::vector<std::vector<Bits>> terms;  // by position, then by rank
  std::vector<Bits> expected;
};

void for_each_sample(std::initializer_list<int> rank_counts, const std::function<void(Sample&)>& visit) {
  for (const int ranks : rank_counts) {
    for (int combination = 0; combination < kTypeCount * kOpCount; ++combination) {
      const auto type = static_cast<Type>(combination / kOpCount);
      const auto op = static_cast<Op>(combination % kOpCount);
      if (is_float(type) && is_bitwise(op)) continue;
      SCOPED_TRACE(std::string(name_of(type)) + ' ' + name_of(op) + " on " + std::to_string(ranks));

      const Pattern pattern(type, op, ranks);
      const bool premultiplied = op == Op::kPremulSum;
      Sample sample{
          static_cast<sennit_datatype>(type), premultiplied ? SENNIT_SUM : static_cast<sennit_op>(op), {}, {}};
      for (size_t position = 0; position < kPositions; ++position) {
        sample.expected.push_back(pattern.reduction_at(position));
        std::vector<Bits>& terms = sample.terms.emplace_back();
        for (int rank = 0; rank < ranks; ++rank) {
          const Bits bits = pattern.input_at(rank, position);
          terms.push_back(premultiplied ? reference::scale(bits, pattern.scalar(rank), sample.type) : bits);
        }
      }
      visit(sample);
    }
  }
}

TEST(BenchPattern, ExpectsWhatTheReferenceComputes) {
  for_each_sample({1, 2, 3, 7, 64, 1000}, [](Sample& sample) {
    for (size_t i = 0; i < kPositions; ++i) {
      ASSERT_EQ(reference::reduce(sample.terms[i], sample.type, sample.op), sample.expected[i]) << "at " << i;
    }
  });
}

// Like a ring: the partial result is stored in the element type after every rank, and an average divides last.
Bits reduce_hop_by_hop(const std::vector<Bits>& terms, sennit_datatype type, sennit_op op) {
  Bits partial = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    const Bits pair[] = {partial, terms[i]};
    partial = reference::reduce(pair, type, op == SENNIT_AVG ? SENNIT_SUM : op);
  }
  if (op != SENNIT_AVG) return partial;
  std::vector<Bits> sum_among_zeros(terms.size());
  sum_among_zeros[0] = partial;
  return reference::reduce(sum_among_zeros, type, op);
}

TEST(BenchPattern, SurvivesRoundingAtEveryHopInAnyOrder) {
  std::mt19937 random(1);
  for_each_sample({3, 9, 200}, [&](Sample& sample) {
    for (size_t i = 0; i < kPositions; ++i) {
      std::vector<Bits>& terms = sample.terms[i];
      std::shuffle(terms.begin(), terms.end(), random);
      ASSERT_EQ(reduce_hop_by_hop(terms, sample.type, sample.op), sample.expected[i]) << "shuffled, at " << i;
      // Terms of one sign first make the largest partial results.
      std::sort(terms.begin(), terms.end());
      ASSERT_EQ(reduce_hop_by_hop(terms, sample.type, sample.op), sample.expected[i]) << "sorted, at " << i;
    }
  });
}

TEST(BenchPattern, ResultsVaryWithThePosition) {
  for_each_sample({2, 8, 32}, [](Sample& sample) {
    EXPECT_GE(std::set(sample.expected.begin(), sample.expected.end()).size(), 4U);
  });
}

TEST(BenchPattern, TakingOneRankForAnotherChangesTheResult) {
  for_each_sample({2, 5}, [](Sample& sample) {
    const size_t ranks = sample.terms[0].size();
    for (size_t lost = 0; lost < ranks; ++lost) {
      size_t changed = 0;
      for (size_t i = 0; i < kPositions; ++i) {
        std::vector<Bits> terms = sample.terms[i];
        terms[lost] = terms[(lost + 1) % ranks];
        changed += reference::reduce(terms, sample.type, sample.op) != sample.expected[i];
      }
      EXPECT_GT(changed, 0U) << "without rank " << lost;
    }
  });
}

}  // namespace
}  // namespace sennit::test
