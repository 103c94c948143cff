// The GPU check: its bundle, moved elsewhere and rehearsed on the simulator, and how it judges goals.
#include <gmock/gmock.h>

#include <filesystem>

#include "gpu/goal.h"
#include "package/shell.h"

namespace sennit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(GpuGoal, OneCaseOverTheLimitFailsIt) {
  benchmark::Goal goal(1.2, "");
  EXPECT_THAT(goal.verdict(), testing::StartsWith("not judged"));
  EXPECT_STREQ(goal.record(1.19, "first"), "pass");
  EXPECT_EQ(goal.verdict(), "pass: met in 1 of 1 cases; the worst is 1.19 times, at first");
  EXPECT_STREQ(goal.record(1.21, "second"), "FAIL");
  EXPECT_STREQ(goal.record(0.5, "third"), "pass");
  EXPECT_EQ(goal.verdict(), "FAIL: met in 2 of 3 cases; the worst is 1.21 times, at second");
}

class SlowGpuCheck : public testing::Test {
 protected:
  // tools/ has links to bash and coreutils, and is all of the bundle's PATH.
  void SetUp() override {
    directory_ = std::filesystem::temp_directory_path() / "sennit gpu check XXXXXX";
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    ASSERT_TRUE(succeeded(in_directory(
        shell_word(SOURCE_DIR "/tools/gpu_check/bundle.sh") + " " + shell_word(BINARY_DIR) +
        " made && mkdir 'far away' tools && tar -xf made.tar.gz -C 'far away' && rm -r made && for tool in bash cat"
        " date dirname env mktemp realpath rm tail timeout uname; do ln -s \"$(command -v $tool)\" tools; done")));
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  Outcome in_directory(const std::string& command) const {
    return shell("cd " + shell_word(directory_) + " && " + command);
  }
  Outcome run_bundle(const std::string& variables, const std::string& options) const {
    return in_directory("env -i PATH=\"$PWD/tools\" SENNIT_CUDA_MEMORY=2 " + variables + " 'far away/made/run' " +
                        options);
  }
  std::string report() const { return in_directory("cat gpu-check.md").output; }

  void write_script(const std::string& path, const std::string& script) const {
    ASSERT_TRUE(succeeded(in_directory("printf '#!/bin/sh\\n%s\\n' " + shell_word(script) + " >" + shell_word(path) +
                                       " && chmod +x " + shell_word(path))));
  }

 private:
  std::string directory_;
};

TEST_F(SlowGpuCheck, AMovedBundleRehearsesEveryStepOnItsOwnLibraries) {
  write_script("sanitizer", "shift 6; exec \"$@\"");
  EXPECT_TRUE(succeeded(run_bundle("LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded",
                                   "--simulator --sanitizer sanitizer --filter Order.FiveRanksAddAsTheManualSays")));
  EXPECT_THAT(report(), AllOf(testing::StartsWith("# Sennit GPU check on the SIMULATOR"),
                              HasSubstr("Pass (steps failed: 0, steps skipped: 2, goals missed: 0)"),
                              HasSubstr("GPU 1: Sennit GPU simulator"), HasSubstr("| GPU tests | pass: 1 passed"),
                              HasSubstr("| compute-sanitizer memcheck | pass"), HasSubstr("beside a STAND-IN for NCCL"),
                              HasSubstr("empty launch, graph | not judged: the GPU is simulated"),
                              HasSubstr("every size, eager | not judged: NCCL was a stand-in"),
                              ContainsRegex(R"("nccl-graph": \{"simulated": true, "in_graph": true)")));

  // Apart from the shell's own, each library that was loaded is the bundle's or glibc's, or the optional hwloc.
  const auto loaded = lines(in_directory("grep -lE 'program: .*made/bin/' loaded.* | xargs sed -n"
                                         " '/initialize program: .*env$/,$s/.*calling init: //p' | sort -u")
                                .output);
  EXPECT_THAT(loaded, testing::Contains(HasSubstr("made/lib/libsennit_cuda.so")));
  EXPECT_THAT(loaded,
              testing::Each(ContainsRegex(R"(/far away/made/|/(ld-linux.*|lib(c|m|dl|rt|pthread|hwloc|udev))\.so)")));
}

TEST_F(SlowGpuCheck, ReportsWrongResultsFaultsAndAnEmptyFilter) {
  write_script("sanitizer", "case $2 in memcheck) echo Invalid write;; *) echo Device not supported;; esac; exit 99");
  EXPECT_EQ(run_bundle("STAND_IN_TAKES_MAXIMA=1", "--simulator --sanitizer sanitizer --filter Absent").status, 1);
  EXPECT_THAT(report(), AllOf(HasSubstr("FAIL (steps failed: 4, steps skipped: 4"),
                              HasSubstr("| Benchmark, nccl, graph | FAIL"), HasSubstr("elements were wrong"),
                              HasSubstr("| compute-sanitizer memcheck | FAIL"), HasSubstr("Invalid write"),
                              HasSubstr("does not support this device"), HasSubstr("FAIL: no test ran")));
}

TEST_F(SlowGpuCheck, AMissedGoalHasItsOwnExitStatus) {
  write_script("far away/made/bin/cuda_test", "echo '[       OK ] Made.Up (1 ms)'");
  write_script("far away/made/bin/gpu_benchmark",
               "case $1 in gpus) echo '- Runs on: hardware';; nccl) echo there is only one GPU; exit 77;;"
               " *) echo 'Goal small: FAIL: made up'; echo 'Goal large: pass: made up';; esac");
  EXPECT_EQ(run_bundle("CUDA_HOME=absent", "").status, 3);
  EXPECT_THAT(report(), AllOf(HasSubstr("FAIL (steps failed: 0, steps skipped: 7, goals missed: 2)"),
                              HasSubstr("empty launch, eager | FAIL: made up"), HasSubstr("traffic, eager | pass"),
                              HasSubstr("every size, graph | not judged: there is only one GPU"),
                              HasSubstr("skipped: compute-sanitizer is not installed"),
                              HasSubstr("| DDP, backend nccl | skipped: python3 has no PyTorch")));
}

TEST_F(SlowGpuCheck, WithoutAGpuItSaysSoAndDoesNotSimulateUnasked) {
  const Outcome run = run_bundle("CUDA_VISIBLE_DEVICES=", "");
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.output, AllOf(HasSubstr("there is no GPU here"), HasSubstr("--simulator")));
  EXPECT_THAT(in_directory("ls").output, Not(HasSubstr("gpu-check.md")));
}

}  // namespace
}  // namespace sennit::test
