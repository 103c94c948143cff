// `sennit run`: what the ranks start with.
#include <gmock/gmock.h>
#include <sched.h>

#include "command/command.h"

namespace sennit::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

std::vector<std::string> output_of(const std::string& script) {
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, 0) << script;
  EXPECT_EQ(outcome.err, "") << script;
  return lines_of(outcome.out);
}

TEST(Run, SetsTorchrunsVariables) {
  EXPECT_THAT(output_of("RANK=7 sennit run -n 3 -- sh -c 'echo $RANK $LOCAL_RANK $ROLE_RANK'"),
              UnorderedElementsAre("0 0 0", "1 1 1", "2 2 2"));
  EXPECT_THAT(
      output_of("sennit run -n 3 -- env"),
      IsSupersetOf({"WORLD_SIZE=3", "LOCAL_WORLD_SIZE=3", "ROLE_WORLD_SIZE=3", "GROUP_RANK=0", "GROUP_WORLD_SIZE=1",
                    "ROLE_NAME=default", "MASTER_ADDR=127.0.0.1", "OMP_NUM_THREADS=1", "TORCHELASTIC_RESTART_COUNT=0",
                    "TORCHELASTIC_MAX_RESTARTS=0", "TORCHELASTIC_USE_AGENT_STORE=False"}));
  EXPECT_THAT(output_of("OMP_NUM_THREADS=4 sennit run -n 2 -- env"), Contains("OMP_NUM_THREADS=4"));
}

TEST(Run, GivesEachJobOnePortAndItsOwnId) {
  const std::string script = "sennit run -n 2 -- sh -c 'echo $MASTER_PORT $TORCHELASTIC_RUN_ID'";
  const std::vector<std::string> first = output_of(script);
  ASSERT_THAT(first, ElementsAre(testing::MatchesRegex("[1-9][0-9]{3,4} [0-9a-f]{32}"), first.at(0)));
  EXPECT_NE(words_of(first[0])[1], words_of(output_of(script).at(0)).at(1));
}

TEST(Run, PassesTheProgramsArgumentsUntouched) {
  for (const std::string dashes : {"--", ""}) {
    EXPECT_THAT(output_of("sennit run -n 1 " + dashes + " printf '<%s>\\n' -n 5 --help '' 'a b' bench ++ -- '[x,y]'"),
                ElementsAre("<-n>", "<5>", "<--help>", "<>", "<a b>", "<bench>", "<++>", "<-->", "<[x,y]>"));
  }
}

TEST(Run, GivesTheStandardInputToRankZeroOnly) {
  EXPECT_THAT(output_of("seq 3 | sennit run -n 3 -- sh -c 'read line; echo $RANK:$line'"),
              UnorderedElementsAre("0:1", "1:", "2:"));
}

TEST(Run, LeavesRanksTheSignalStateAndDescriptorsOfAPlainChild) {
  for (const std::string probe : {"grep -E '^Sig(Blk|Ign)' /proc/self/status", "ls /proc/self/fd"}) {
    EXPECT_EQ(output_of("trap '' HUP; sennit run -n 1 -- " + probe), output_of("trap '' HUP; " + probe));
  }
}

std::vector<std::string> cpus_of_ranks(const std::string& launcher) {
  std::vector<std::string> cpus = output_of(launcher + " awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status");
  EXPECT_FALSE(cpus.empty());
  return cpus;
}

TEST(Run, BindsOnlyWhenAskedAndWithinItsOwnMask) {
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  std::vector<std::string> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(std::to_string(cpu));
  }
  if (cpus.size() < 2) GTEST_SKIP() << "binding shows only with two CPUs";
  const std::string& a = cpus[0];
  const std::string& b = cpus[1];
  const std::string on_both = "taskset -c " + a + ',' + b;
  const std::string both = cpus_of_ranks(on_both).at(0);

  EXPECT_THAT(cpus_of_ranks(on_both + " sennit run -n 2 --"), Each(both));
  EXPECT_THAT(cpus_of_ranks(on_both + " sennit run -n 2 --bind auto --"), UnorderedElementsAre(a, b));
  EXPECT_THAT(cpus_of_ranks(on_both + " sennit run -n 3 --bind auto --"), Each(both));
  EXPECT_THAT(cpus_of_ranks(on_both + " sennit run -n 3 --bind core --"), UnorderedElementsAre(a, a, b));
  EXPECT_THAT(cpus_of_ranks("taskset -c " + b + " sennit run -n 2 --bind core --"), Each(b));
}

TEST(Run, GivesOneErrorForAProgramThatCannotStart) {
  expect_one_error("sennit run -n 4 -- no-such-program", 127, "cannot run 'no-such-program': it is not in PATH");
  expect_one_error("sennit run -n 4 -- ./absent", 127, "cannot run './absent': No such file");
  expect_one_error("touch data; sennit run -n 4 -- ./data", 126, "cannot run './data': Permission denied");
}

TEST(Run, RefusesBadFlags) {
  expect_one_error("sennit run -- true", 2, "--ranks is required");
  expect_one_error("sennit run -n 2", 2, "needs a program");
  expect_one_error("sennit run -n 0 -- true", 2, "--ranks cannot be '0'");
  expect_one_error("sennit run -n 2x -- true", 2, "--ranks cannot be '2x'");
  expect_one_error("sennit run -n 2 --bind socket -- true", 2, "--bind cannot be 'socket'");
  expect_one_error("sennit run -n 2 --grace nan -- true", 2, "--grace cannot be 'nan'");
  expect_one_error("sennit run -n 2 --bogus -- true", 2, "no flag '--bogus'");
}

}  // namespace
}  // namespace sennit::test
