// `sennit bench`: one clear error for the whole job.
#include <gmock/gmock.h>

#include <csignal>

#include "command/command.h"

namespace sennit::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

void expect_refusal(const std::string& flags, const std::string& text) {
  expect_one_error("sennit bench --ranks 3 " + flags, 2, text);
}

TEST(Bench, RefusesBadValues) {
  expect_refusal("", "needs a collective");
  expect_refusal("all_sort", "cannot be 'all_sort'. Give one of all_reduce, ");
  expect_refusal("reduce --bogus", "--bogus");
  expect_refusal("reduce -b", "--minbytes");
  expect_refusal("reduce -b 12Q", "--minbytes cannot be '12Q'");
  expect_refusal("reduce -e -1", "--maxbytes cannot be '-1'");
  expect_refusal("reduce -e 99999999999T", "--maxbytes cannot be");
  expect_refusal("reduce -f 1", "--stepfactor cannot be '1'");
  expect_refusal("reduce -i 0", "--stepbytes cannot be '0'");
  expect_refusal("reduce -d float,quad", "--datatype cannot be 'quad'");
  expect_refusal("reduce -o mean", "--op cannot be 'mean'");
  expect_refusal("reduce -r -1", "--root cannot be '-1'");
  expect_refusal("reduce -n 0", "--iters cannot be '0'");
  expect_refusal("reduce -w 1.5", "--warmup_iters cannot be '1.5'");
  expect_refusal("reduce -c yes", "--check cannot be 'yes'");
  expect_refusal("reduce --device tpu", "Give cuda or host");
  expect_refusal("reduce -g 0", "--ngpus cannot be '0'");
  expect_refusal("reduce -G x", "--cudagraph cannot be 'x'");
  expect_refusal("reduce --plot out.png", "ends in .svg");
}

TEST(Bench, RefusesFlagsThatDoNotFitTogether) {
  expect_refusal("reduce -b 2K -e 1K", "--minbytes (2048) is above --maxbytes (1024)");
  expect_refusal("reduce -f 2 -i 1K", "excludes");
  expect_refusal("reduce -i 1", "Raise --stepbytes");
  expect_refusal("reduce -r 3", "--root 3 is not a rank");
  expect_refusal("reduce -d half -o bxor", "bxor is bitwise, but float16 is a float");
  expect_refusal("all_gather -e 8", "needs at least 12 B");
  expect_refusal("reduce -g 2", "multiple of --ngpus 2");
  expect_refusal("reduce -G 1 --device host", "does not go with --device host");
  expect_refusal("reduce -G 1 --fresh", "does not go with --fresh");
  expect_refusal("barrier --plot out.svg", "moves no data");
}

TEST(Bench, FailsBeforeMeasuringIfItCouldNotFinish) {
  expect_refusal("reduce --plot absent/out.svg", "cannot write 'absent/out.svg'");
  expect_refusal("reduce --device cuda", "--device cuda needs a GPU, and there is none: ");
  expect_refusal("reduce -G 1", "--cudagraph needs a GPU");
  expect_refusal("reduce -e 1024T", "6 buffers of 1 PiB");
  expect_refusal("reduce -e 1024T --register", "Lower --maxbytes");
}

TEST(Bench, ReportsAnAllocationThatFails) {
  if (kSanitizedBuild) GTEST_SKIP() << "sanitizers need unlimited address space";
  expect_one_error("ulimit -v 250000; sennit bench reduce --ranks 2 -b 256M", 2, "cannot allocate a buffer of 256 MiB");
}

TEST(Bench, ARefusedRunLeavesPlotFilesAsTheyWere) {
  EXPECT_EQ(
      run("echo old >a.svg; for f in a b; do sennit bench reduce -e 1024T --plot $f.svg; done; cat *.svg; ls").out,
      "old\na.svg\n");
}

TEST(Bench, ReportsABadSettingOnce) {
  expect_one_error("SENNIT_ALGORITHM=fastest sennit bench all_reduce --ranks 3", 2, "SENNIT_ALGORITHM");
}

TEST(Bench, ReportsLostOutputOnce) {
  expect_one_error("sennit bench all_reduce --ranks 3 -e 8 -n 1 >/dev/full", 1, "write the output");
}

TEST(Bench, UnderALauncherOnlyOneRankExplains) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"--ranks 3", "Drop --ranks"}, {"-f 1", "--stepfactor"}, {"-r 3", "--root 3"}};
  for (const auto& [flags, text] : mistakes) {
    const Outcome outcome = run("sennit run -n 3 -- sennit bench reduce " + flags);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr(text), HasSubstr("exited with status 2")));
  }
}

TEST(Bench, UnderSrunWhichEndsNoRankOnlyOneRankExplains) {
  expect_one_error(
      "export SLURM_STEP_ID=0 SLURM_NTASKS=2; for rank in 0 1; do SLURM_PROCID=$rank sennit bench reduce --ranks 2; "
      "done",
      2, "Drop --ranks");
}

TEST(Bench, EndsAndNamesARankThatIsKilled) {
  Command job("exec sennit bench barrier --ranks 2 -n 100000000");
  const std::string pid = words_of(job.await_lines(5)[4]).at(4);  // "#  rank  1  pid PID on ..."
  kill(std::stoi(pid), SIGKILL);
  const Outcome outcome = job.finish();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("rank 1"), HasSubstr(pid)));
}

}  // namespace
}  // namespace sennit::test
