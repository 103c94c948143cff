// `sennit run`: how jobs end.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "command/command.h"

namespace sennit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

// Prints the pids of a rank, its child, and an orphan in a session of its own. All of them ignore SIGTERM.
const std::string kStubbornFamily =
    R"sh(trap "" TERM; sleep 300 & echo $$ $! $(setsid sleep 300 >/dev/null & echo $!); )sh";
// Keeps a shell alive and quick to run its traps.
const std::string kIdle = "while :; do sleep 0.05 & wait; done";

void expect_all_gone(const std::string& pids, size_t count) {
  EXPECT_EQ(words_of(pids).size(), count);
  for (const std::string& pid : words_of(pids)) EXPECT_FALSE(is_alive(pid)) << pid;
}

TEST(Run, ReportsTheFirstFailureAndExitsWithIt) {
  // The others fail as well, once rank 2 is gone.
  const Outcome outcome = run(R"(sennit run -n 3 -- sh -c '
      if [ $RANK = 2 ]; then echo $$ | tee pid; exit 7; fi
      until [ -s pid ] && ! [ -e /proc/$(cat pid) ]; do sleep 0.01; done
      exit 9')");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.err, "sennit: rank 2 (pid " + lines_of(outcome.out).at(0) + ") exited with status 7\n");
}

TEST(Run, NamesTheSignalThatKilledARank) {
  const Outcome outcome = run("sennit run -n 2 -- sh -c '[ $RANK = 0 ] || kill -KILL $$'");
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex(R"(sennit: rank 1 \(pid [0-9]+\) was killed by signal 9 \(Killed\).)"));
}

TEST(Run, LetsSurvivorsSpeakAndThenAsksThemToEnd) {
  const Outcome outcome = run(R"(sennit run -n 2 --grace 300 -- sh -c '
      if [ $RANK = 1 ]; then until [ -e ready ]; do sleep 0.01; done; exit 3; fi
      trap "echo asked to end; exit" TERM; touch ready; sleep 0.1; echo peer lost; )" +
                              kIdle + "'");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "peer lost\nasked to end\n");
}

TEST(Run, KillsRanksAndDescendantsThatIgnoreSigterm) {
  const Outcome outcome = run("sennit run -n 2 --grace 0.1 -- sh -c '" + kStubbornFamily +
                              "[ $RANK = 0 ] && touch ready && wait; until [ -e ready ]; do sleep 0.01; done; exit 3'");
  EXPECT_EQ(outcome.status, 3);
  expect_all_gone(outcome.out, 6);
}

TEST(Run, LeavesNothingBehindASuccessfulJob) {
  const Outcome outcome = run("sennit run -n 2 --grace 0.1 -- sh -c '" + kStubbornFamily + "'");
  EXPECT_EQ(outcome.status, 0);
  expect_all_gone(outcome.out, 6);
}

TEST(Run, LeavesNothingBehindWhenItOrItsGroupIsKilled) {
  for (const int sign : {1, -1}) {
    Command job("exec sennit run -n 2 -- sh -c 'echo $PPID; " + kStubbornFamily + "wait'");
    const std::vector<std::string> lines = job.await_lines(4);
    // The supervisor leaves the group once it has started all ranks.
    ASSERT_TRUE(eventually([&] { return getpgid(std::stoi(lines[0])) != job.pid(); }));
    kill(sign * job.pid(), SIGKILL);
    for (const std::string& pid : words_of(job.finish().out)) EXPECT_TRUE(eventually([&] { return !is_alive(pid); }));
  }
}

TEST(Run, KillsTheJobButNoBystanderWhenItsSupervisorIsKilled) {
  Command job("sleep 60 & echo $!; exec sennit run -n 1 -- sh -c 'echo $PPID; " + kStubbornFamily + "wait'");
  const std::vector<std::string> lines = job.await_lines(3);
  kill(std::stoi(lines[1]), SIGKILL);
  const Outcome outcome = job.finish();
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_THAT(outcome.err, HasSubstr("supervisor"));
  expect_all_gone(lines[2], 3);
  ASSERT_TRUE(is_alive(lines[0]));
  kill(std::stoi(lines[0]), SIGKILL);
}

TEST(Run, ForwardsSignalsThatEndTheJob) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    Command job("exec sennit run -n 2 -- sh -c 'trap \"echo bye $RANK; exit\" " + std::to_string(signal) + "; echo; " +
                kIdle + "'");
    job.await_lines(2);
    kill(job.pid(), signal);
    const Outcome outcome = job.finish();
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_THAT(lines_of(outcome.out), IsSupersetOf({"bye 0", "bye 1"})) << signal;
  }
}

TEST(Run, ForwardsUserSignalsAndIgnoresWhatItsCallerIgnores) {
  Command job("trap '' HUP; exec sennit run -n 2 -- sh -c 'trap \"echo saved; exit 0\" USR1; echo; " + kIdle + "'");
  job.await_lines(2);
  kill(job.pid(), SIGHUP);
  kill(job.pid(), SIGUSR1);
  const Outcome outcome = job.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "\n\nsaved\nsaved\n");
}

TEST(Run, OnATerminalRankZeroReadsAndASecondControlCKills) {
  const Descriptor keyboard(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
  ASSERT_EQ(unlockpt(keyboard.get()), 0);
  const auto type = [&](std::string_view keys) { EXPECT_GT(write(keyboard.get(), keys.data(), keys.size()), 0); };
  // The relay of SIGUSR1 follows that of Ctrl-C, so a second copy of Ctrl-C would show before it.
  Command job(R"(exec sennit run -n 1 --grace 300 -- sh -c '
      trap "echo interrupted" INT; trap "echo marker" USR1; read line; echo $line; )" +
                  kIdle + "'",
              ptsname(keyboard.get()));
  type("typed\n");
  job.await_lines(1);
  type("\x03");
  job.await_lines(2);
  kill(job.pid(), SIGUSR1);
  EXPECT_THAT(job.await_lines(3), ElementsAre("typed", "interrupted", "marker"));
  type("\x03");
  const Outcome outcome = job.finish();
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace sennit::test
