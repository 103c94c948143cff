// Runs MPI programs under Open MPI's mpirun, with libsennit_mpi.so preloaded. The checks of results are in program/.
#include <gmock/gmock.h>

#include "package/shell.h"
#include "support/sanitizers.h"

namespace sennit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Without single copy, a large message moves only while its sender is inside MPI. Open MPI leaks, and the sanitizer's
// runtime cannot come ahead of a preloaded library.
const std::string kMpirun =
    "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
    " ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1 " +
    shell_word(MPIEXEC) +
    " --timeout 240 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,vader"
    " --mca btl_vader_single_copy_mechanism none";
const std::string kPreload = "LD_PRELOAD=" + shell_word(SENNIT_MPI_LIBRARY);

std::string ranks_of(int ranks, const std::string& command, const std::string& settings = "") {
  return " -n " + std::to_string(ranks) + " env " + kPreload + " " + settings + " " + command;
}

std::string program(const std::string& filter) {
  return shell_word(MPI_PROGRAM) + " --gtest_filter=" + shell_word(filter);
}

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class Mpi : public testing::TestWithParam<int> {
 protected:
  static Outcome run_suite(const std::string& filter) { return shell(kMpirun + ranks_of(GetParam(), program(filter))); }
};

TEST_P(Mpi, ServesEverySize) { EXPECT_TRUE(succeeded(run_suite("Sizes.*"))); }
TEST_P(Mpi, ReducesAndCopiesEveryType) { EXPECT_TRUE(succeeded(run_suite("Reductions.*:Datatypes.*"))); }
TEST_P(Mpi, FollowsCommunicators) { EXPECT_TRUE(succeeded(run_suite("Communicators.*"))); }
TEST_P(Mpi, KeepsMpisErrorsAndProgress) { EXPECT_TRUE(succeeded(run_suite("Errors.*:Progress.*"))); }
INSTANTIATE_TEST_SUITE_P(Ranks, Mpi, kSanitized ? testing::Range(3, 4) : testing::Range(1, 5),
                         testing::PrintToStringParamName());

TEST(MpiAcrossMachines, IsServedOverTcp) {
  const std::string on_two_hosts = "sh -c 'SENNIT_HOST_ID=$((OMPI_COMM_WORLD_RANK / 2)) exec \"$@\"' sh ";
  const Outcome run = shell(kMpirun + ranks_of(3, on_two_hosts + program("Datatypes.*"), "SENNIT_LOG=info"));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(run.output, HasSubstr("rank 2 reaches rank 0 by tcp"));
}

TEST(SlowMpi, PacksMoreThanTwoGibibytes) { EXPECT_TRUE(succeeded(shell(kMpirun + ranks_of(2, program("Huge.*"))))); }

TEST(MpiLog, CountsEachRanksCallsAtFinalize) {
  const Outcome run = shell(kMpirun + ranks_of(2, shell_word(MPI_EXAMPLE), "SENNIT_LOG=info"));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(run.output, HasSubstr("MPI rank 0: served 2 calls, passed 0 to MPI"));
  EXPECT_THAT(run.output, HasSubstr("MPI rank 1: served 2 calls, passed 0 to MPI"));
}

TEST(MpiLog, CountsCollectivesThatRunInsideFinalize) {
  const Outcome run = shell(kMpirun + ranks_of(2, program("Finalize.*"), "SENNIT_LOG=info"));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(run.output, HasSubstr("MPI rank 0: served 2 calls, passed 0 to MPI"));
}

TEST(MpiFallback, ABadSettingIsNamedOnceARankAndMpiDoesTheWork) {
  const Outcome run = shell(kMpirun + ranks_of(2, program("Fallback.*"), "SENNIT_ALGORITHM=fastest"));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(run.output, ContainsRegex("leaving \"MPI_COMM_WORLD\" to MPI: [^\n]*SENNIT_ALGORITHM"));
  EXPECT_EQ(occurrences(run.output, "leaving"), 2U) << run.output;
}

TEST(MpiFallback, ABadSettingOnOneRankTakesAllRanksToMpi) {
  const Outcome run = shell(kMpirun + ranks_of(2, program("Fallback.*")) + " :" +
                            ranks_of(1, program("Fallback.*"), "SENNIT_LOG=loud"));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(run.output, ContainsRegex("to MPI: [^\n]*SENNIT_LOG"));
}

TEST(MpiFailure, EndsTheJobUnderTheDefaultHandlerAndSaysWhy) {
  const Outcome run = shell(kMpirun + ranks_of(2, program("Fatal.*")));
  EXPECT_NE(run.status, 0);
  EXPECT_THAT(run.output, ContainsRegex("MPI_Allreduce in Sennit: [^\n]*MPI_COMM_WORLD"));
  EXPECT_THAT(run.output, Not(HasSubstr("survived")));
}

TEST(MpiPreload, IsHarmlessInAShellAndInMpirunItself) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "a sanitized library cannot be preloaded into programs that are not";
#endif
  EXPECT_EQ(shell(kPreload + " SENNIT_LOG=debug sh -c 'echo alive | cat'").output, "alive\n");
  const Outcome run = shell(kPreload + " " + kMpirun + " -n 2 " + program("Communicators.Duplicates*"));
  EXPECT_TRUE(succeeded(run));
}

TEST(MpiLibrary, ExportsOnlyMpiCallsAndItsCounters) {
  EXPECT_THAT(lines(shell("nm -D --defined-only -j " + shell_word(SENNIT_MPI_LIBRARY)).output),
              testing::UnorderedElementsAre("MPI_Allgather", "MPI_Allreduce", "MPI_Bcast", "MPI_Comm_disconnect",
                                            "MPI_Comm_free", "MPI_Finalize", "MPI_Reduce", "MPI_Reduce_scatter_block",
                                            "sennit_mpi_counts"));
}

}  // namespace
}  // namespace sennit::test
