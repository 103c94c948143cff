// Random mixtures of everything that the other tests vary one at a time.
#include <rapidcheck.h>

#include <sstream>

#include "arithmetic/harness.h"

namespace sennit::arithmetic_test {
namespace {

// At full range from the first case on, and shrinking toward `low`.
uint32_t pick(size_t low, size_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint32_t>(low, high + 1));
}

using AnyFold = KernelTest;
SENNIT_FOR_EACH_INSTRUCTION_SET(AnyFold);

TEST_P(AnyFold, MatchesTheReference) {
  const auto property = [this] {
    const Type type = all_types()[pick(0, kTypeCount - 1)];
    const Op op = ops_of(type)[pick(0, ops_of(type).size() - 1)];
    const size_t element = size_of(type);
    const uint32_t sources = pick(1, pick(0, 1) == 0 ? 3 : 20);
    const size_t count = pick(0, (pick(0, 3) < 3 ? 200 : 3000) / element);
    Layout layout{.source_offset = pick(0, 63) * element,
                  .destination_offset = pick(0, 63) * element,
                  .destinations = pick(1, 4),
                  .streaming = pick(0, 1) == 1};
    if (pick(0, 1) == 1) {
      layout.in_place_source = pick(0, sources - 1);
      layout.in_place_destination = pick(0, layout.destinations - 1);
    }
    const auto values = pick(0, 1) == 0 ? telling_values(type, op, sources, count)
                                        : random_patterns(type, sources, count, pick(0, 1 << 30));
    const auto result = solves(fold_problem(type, op, values), layout);
    if (!result) RC_FAIL(result.message());
  };
  // The seed is fixed, so that a failure is not a matter of luck.
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 500;
  const auto outcome = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(outcome, report);
  EXPECT_TRUE(outcome.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace
}  // namespace sennit::arithmetic_test
