// Runs MPI programs under Open MPI's mpirun and under MPICH's, with libsennit_mpi.so preloaded. The checks of results
// are in program/.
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
TEST_P(Mpi, ServesEveryCollective) { EXPECT_TRUE(succeeded(run_suite("Sweep.*:Requests.*"))); }
INSTANTIATE_TEST_SUITE_P(Ranks, Mpi, kSanitized ? testing::Range(3, 4) : testing::Range(1, 5),
                         testing::PrintToStringParamName());

TEST(MpiAcrossMachines, IsServedOverTcp) {
  const std::string on_two_hosts = "sh -c 'SENNIT_HOST_ID=$((OMPI_COMM_WORLD_RANK / 2)) exec \"$@\"' sh ";
  const Outcome run = shell(kMpirun + ranks_of(3, on_two_hosts + program("Datatypes.*:Sweep.*"), "SENNIT_LOG=info"));
  EXPECT_TRUE(succeeded(run));
  EXPECT_THAT(run.output, HasSubstr("rank 2 reaches rank 0 by tcp"));
}

TEST(MpiRequests, NeedNoThreadSupport) {
  EXPECT_TRUE(succeeded(shell(kMpirun + ranks_of(2, program("Requests.*"), "TEST_THREAD_SINGLE=1"))));
}

// The sanitizers' builds leave out these programs.
#ifndef __SANITIZE_ADDRESS__
std::string built(const std::string& name) { return shell_word(MPI_TEST_DIR "/" + name); }

testing::AssertionResult counted(const Outcome& run, const std::string& counts) {
  if (run.status != 0) return succeeded(run);
  if (occurrences(run.output, ": " + counts + " to MPI") == 2) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "not both ranks " << counts << ":\n" << run.output;
}

// What client.F90 makes.
const std::string kClientsCalls = "served 29 calls, passed 1";
const char* const kBindings[] = {"mpif_h", "use_mpi", "mpi_f08"};

#ifdef CUDA_DRIVER_DIR
const std::string kOnSimulator = "LD_LIBRARY_PATH=" + shell_word(CUDA_DRIVER_DIR);
TEST(MpiOnSimulator, ServesGpuBuffers) {
  EXPECT_TRUE(succeeded(shell(kMpirun + ranks_of(3, program("Sweep.*:Gpu.*"), kOnSimulator))));
}
#endif

#ifdef WITH_FORTRAN
TEST(MpiClients, FortranIsServedThroughEachBinding) {
  for (const std::string binding : kBindings) {
    const std::string client = built("openmpi_" + binding);
    EXPECT_TRUE(counted(shell(kMpirun + ranks_of(2, client, "SENNIT_LOG=info")), kClientsCalls));
  }
}
#endif

#ifdef MPI4PY_PYTHON
TEST(MpiClients, Mpi4pyIsServed) {
  const std::string client = shell_word(MPI4PY_PYTHON) + " -m mpi4py " + shell_word(MPI_SOURCE_DIR "/client.py");
  EXPECT_TRUE(succeeded(shell(kMpirun + ranks_of(2, client))));
}
#endif

#ifdef MPICH_EXEC
// MPICH spins while it waits, so it gets no more ranks than a small machine has cores.
Outcome under_mpich(const std::string& command, const std::string& settings = "") {
  return shell("env MPIEXEC_TIMEOUT=240 " + shell_word(MPICH_EXEC) +
               " -launcher fork -n 2 env LD_PRELOAD=" + built("libsennit_mpi.so") + " " + settings + " " + command);
}

TEST(Mpich, PassesTheSameChecks) {
  const std::string suites =
      "Reductions.*:Datatypes.*:Communicators.*:Errors.*:Progress.*:Sweep.*:Requests.*:LargeCounts.*";
  EXPECT_TRUE(succeeded(under_mpich(built("mpich_program") + " --gtest_filter=" + shell_word(suites))));
  EXPECT_TRUE(succeeded(under_mpich(built("mpich_program") + " --gtest_filter='Requests.*'", "TEST_THREAD_SINGLE=1")));
#ifdef CUDA_DRIVER_DIR
  EXPECT_TRUE(succeeded(under_mpich(built("mpich_program") + " --gtest_filter='Gpu.*'", kOnSimulator)));
#endif
}

#ifdef WITH_FORTRAN
TEST(Mpich, FortranIsServedThroughEachBinding) {
  for (const std::string binding : kBindings) {
    EXPECT_TRUE(counted(under_mpich(built("mpich_" + binding), "SENNIT_LOG=info"), kClientsCalls));
  }
}
#endif
#endif
#endif

TEST(SlowMpi, ServesThousandsOfCommunicators) {
  EXPECT_TRUE(succeeded(shell(kMpirun + ranks_of(2, program("Thousands.*")))));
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
  const std::vector<std::string> names =
      lines(shell("nm -D --defined-only -j " + shell_word(SENNIT_MPI_LIBRARY)).output);
  EXPECT_THAT(names, testing::Each(testing::MatchesRegex("MPI_[A-Z][a-z_]+|mpi_[a-z_]+(_f08)?_|sennit_mpi_counts")));
  EXPECT_THAT(names, testing::Contains("sennit_mpi_counts"));
  // A request that one language starts, another may complete.
  for (std::string name : names) {
    if (!name.starts_with("MPI_")) continue;
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
    EXPECT_THAT(names, testing::IsSupersetOf({name + "_", name + "_f08_"}));
  }
}

}  // namespace
}  // namespace sennit::test
