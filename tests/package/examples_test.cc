// The examples check their own results, and print a line for each rank.
#include <gmock/gmock.h>

#include "package/shell.h"

namespace sennit::test {
namespace {

void expect_right_on_three_ranks(const char* example) {
  const Outcome run = shell(shell_word(SENNIT_COMMAND) + " run -n 3 -- " + shell_word(example));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(lines(run.output),
              testing::IsSupersetOf({"rank 0 of 3: 0 wrong", "rank 1 of 3: 0 wrong", "rank 2 of 3: 0 wrong"}));
}

TEST(Examples, TheCOneIsRightOnThreeRanks) { expect_right_on_three_ranks(C_EXAMPLE); }
TEST(Examples, TheCxxOneIsRightOnThreeRanks) { expect_right_on_three_ranks(CXX_EXAMPLE); }

}  // namespace
}  // namespace sennit::test
