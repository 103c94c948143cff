// The examples check their own results, and print a line for each rank.
#include <gmock/gmock.h>

#include "package/shell.h"

namespace sennit::test {
namespace {

const std::string kOnThreeRanks = shell_word(SENNIT_COMMAND) + " run -n 3 -- ";

void expect_right_on_three_ranks(const std::string& launcher, const std::string& example) {
  const Outcome run = shell(launcher + shell_word(EXAMPLES "/" + example));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(lines(run.output),
              testing::IsSupersetOf({"rank 0 of 3: 0 wrong", "rank 1 of 3: 0 wrong", "rank 2 of 3: 0 wrong"}));
}

TEST(Examples, TheCOneIsRightOnThreeRanks) { expect_right_on_three_ranks(kOnThreeRanks, "all_reduce"); }
TEST(Examples, TheCxxOneIsRightOnThreeRanks) { expect_right_on_three_ranks(kOnThreeRanks, "overlap"); }
TEST(Examples, TrainingOutlivesAKilledRankAndTakesInItsReplacement) {
  // To the leak checker, a forked child has lost what its parent's other threads held.
  expect_right_on_three_ranks("ASAN_OPTIONS=detect_leaks=0 SENNIT_RECORDER_DIR=none ", "elastic");
}

#ifdef SIMULATOR
const std::string kOnThreeGpus =
    "env -u CUDA_VISIBLE_DEVICES GPUSIM_DEVICES=3 SENNIT_CUDA_MEMORY=2 LD_LIBRARY_PATH=" + shell_word(SIMULATOR) + " ";

TEST(Examples, OneProcessIsRightOnThreeGpus) { expect_right_on_three_ranks(kOnThreeGpus, "cuda_one_process"); }
TEST(Examples, AGraphIsRightOnThreeGpus) { expect_right_on_three_ranks(kOnThreeGpus + kOnThreeRanks, "cuda_graph"); }

#ifdef MPIRUN
TEST(Examples, MpiIsRightOnThreeGpus) {
  expect_right_on_three_ranks(kOnThreeGpus + "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " +
                                  shell_word(MPIRUN) + " --oversubscribe -n 3 ",
                              "cuda_mpi");
}
#endif
#endif

}  // namespace
}  // namespace sennit::test
