// Containers often forbid process_vm_readv. Ranks here forbid it to themselves, with a seccomp filter.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "support/checked_call.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

// Threads started later inherit the filter.
void forbid_process_vm(uint32_t action) {
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, action),
  };
  const sock_fprog program = {std::size(filter), filter};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void check_direct_calls(Rank& rank) {
  const auto device = make_device();
  Endpoint endpoint(rank.join(config_with("auto", "direct")), *device, size_t{2} << 20);
  Random random(1);
  for (const Collective collective : kCollectives) {
    ASSERT_TRUE(runs_correctly({collective, 70'000}, endpoint));
    ASSERT_TRUE(runs_correctly(random_call(random, collective, 200'000, rank.size), endpoint));
  }
  ASSERT_TRUE(
      runs_correctly({.count = 70'000, .registered_input = kEveryRank, .registered_output = kEveryRank}, endpoint));
  EXPECT_STREQ(endpoint.comm.info().protocol, "direct") << "windows need no system call";
}

TEST(Sandbox, WhereProcessVmReadvIsForbiddenCallsFallBackAndTheLogSaysSo) {
  for (const RankSet confined : {kEveryRank, kOddRanks}) {
    run_processes(3, [&](Rank& rank) {
      setenv("SENNIT_LOG", "info", 1);
      if (contains(confined, rank.index)) forbid_process_vm(SECCOMP_RET_ERRNO | EPERM);
      const std::string log = capture_log([&] { check_direct_calls(rank); });
      EXPECT_GT(std::ranges::count(rank.all_gather(mentions(log, "process_vm_readv")), 1), 0) << log;
    });
  }
}

TEST(Sandbox, TheSettingKeepsTheLibraryFromEvenTrying) {
  run_processes(2, [](Rank& rank) {
    setenv("SENNIT_PROCESS_VM", "0", 1);
    forbid_process_vm(SECCOMP_RET_KILL_PROCESS);
    check_direct_calls(rank);
  });
}

}  // namespace
}  // namespace sennit::test
