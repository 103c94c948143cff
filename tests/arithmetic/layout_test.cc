// Lengths, alignments, aliasing and destination counts: what the loops do, whatever the arithmetic.
#include "arithmetic/harness.h"

namespace sennit::arithmetic_test {
namespace {

constexpr size_t kLongBytes = 4096 + 200;  // enough for the kernels to align their stores

Problem fold_of(Type type, Op op, size_t sources, size_t bytes) {
  return fold_problem(type, op, telling_values(type, op, sources, bytes / size_of(type)));
}

Problem scale_of(Type type, size_t bytes) {
  const std::vector<Column> values = telling_values(type, Op::kProd, 2, bytes / size_of(type));
  return scale_problem(type, values[0], values[1][0]);
}

// A copy, and folds of a pair and of a tree for each shape of element.
std::vector<Problem> long_problems() {
  std::vector<Problem> problems = {
      copy_problem(pack(random_patterns(Type::kUint8, 1, kLongBytes, 1)[0], Type::kUint8))};
  for (Type type : {Type::kInt8, Type::kFloat8E4M3, Type::kFloat16, Type::kFloat32, Type::kInt64}) {
    for (size_t sources : {2, 3}) problems.push_back(fold_of(type, Op::kSum, sources, kLongBytes));
  }
  return problems;
}

class Layouts : public KernelTest {
 protected:
  testing::AssertionResult solves_every_prefix(const Problem& problem, uint32_t destinations) {
    for (size_t bytes = 0; bytes <= problem.expected.size(); bytes += problem.element_bytes) {
      for (bool at_page_end : {false, true}) {
        auto result = solves(problem, {.bytes = bytes, .at_page_end = at_page_end, .destinations = destinations});
        if (!result) return result;
      }
    }
    return testing::AssertionSuccess();
  }
};
SENNIT_FOR_EACH_INSTRUCTION_SET(Layouts);

TEST_P(Layouts, FoldsOfEveryShortLengthStayInsideTheirArrays) {
  for (Type type : all_types()) {
    for (Op op : ops_of(type)) {
      for (size_t sources : {1, 2, 3}) ASSERT_TRUE(solves_every_prefix(fold_of(type, op, sources, 200), 1));
    }
  }
}

TEST_P(Layouts, ScalingOfEveryShortLengthStaysInsideItsArrays) {
  for (Type type : all_types()) ASSERT_TRUE(solves_every_prefix(scale_of(type, 200), 1));
}

TEST_P(Layouts, CopiesOfEveryLengthStayInsideTheirArrays) {
  const Problem copy = copy_problem(pack(random_patterns(Type::kUint8, 1, kLongBytes, 2)[0], Type::kUint8));
  for (uint32_t destinations : {1, 2, 3}) ASSERT_TRUE(solves_every_prefix(copy, destinations));
}

TEST_P(Layouts, AnyAlignmentGivesTheSameBitsStreamedOrNot) {
  for (const Problem& problem : long_problems()) {
    const size_t element = problem.element_bytes;
    for (size_t offset = 0; offset < 64; offset += element) {
      for (size_t bytes : {element, size_t{56}, size_t{64}, 64 + element, size_t{184}, kLongBytes}) {
        for (bool streaming : {false, true}) {
          ASSERT_TRUE(solves(problem, {.bytes = bytes,
                                       .source_offset = 5 * offset + element,
                                       .destination_offset = offset,
                                       .destinations = 2,
                                       .streaming = streaming}));
        }
      }
    }
  }
}

TEST_P(Layouts, ADestinationMayBeAnySource) {
  for (const Problem& problem : long_problems()) {
    std::vector<size_t> lengths = {kLongBytes};
    for (size_t bytes = 0; bytes <= 136; bytes += problem.element_bytes) lengths.push_back(bytes);
    for (size_t bytes : lengths) {
      for (uint32_t source = 0; source < problem.sources.size(); ++source) {
        Layout layout{.bytes = bytes, .source_offset = 8, .destination_offset = 16, .in_place_source = source};
        ASSERT_TRUE(solves(problem, layout));
        layout.destinations = 3;
        for (layout.in_place_destination = 0; layout.in_place_destination < 3; ++layout.in_place_destination) {
          layout.streaming = !layout.streaming;
          ASSERT_TRUE(solves(problem, layout));
        }
      }
    }
  }
}

TEST_P(Layouts, ScalingWorksInPlaceAtAnyAlignment) {
  for (Type type : all_types()) {
    const Problem problem = scale_of(type, kLongBytes);
    for (size_t offset = 0; offset < 64; offset += size_of(type)) {
      ASSERT_TRUE(solves(problem, {.source_offset = offset, .in_place_source = 0}));
    }
  }
}

TEST_P(Layouts, EveryOneOfManyDestinationsGetsTheResult) {
  for (const Problem& problem : long_problems()) {
    for (uint32_t destinations : {1, 2, 3, 4, 9, 300}) {
      ASSERT_TRUE(solves(problem, {.destination_offset = 8, .destinations = destinations}));
    }
  }
}

}  // namespace
}  // namespace sennit::arithmetic_test
