#include "doctor/clinic.h"

namespace sennit::command::doctor {
namespace {

void set_memlock(const Clinic& clinic, const std::string& soft) {
  clinic.write("/proc/self/limits",
               "Limit  Soft Limit  Hard Limit  Units\nMax open files  1024  4096  files\n"
               "Max locked memory  " +
                   soft + "  unlimited  bytes");
}

TEST(DoctorMemlock, IsJudgedByItsSize) {
  const Clinic clinic(two_rails());
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kUnchecked));
  set_memlock(clinic, "65536");
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kProblem, "64 KiB"));
  set_memlock(clinic, "268435456");
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kAdvice, "256 MiB"));
  set_memlock(clinic, "8589934592");
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kPassed, "8 GiB"));
  set_memlock(clinic, "unlimited");
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kPassed));
}

TEST(DoctorMemlock, MattersOnlyToRdmaAndNotToTheRealRoot) {
  const Clinic plain(pcie_server()), clinic(two_rails());
  set_memlock(plain, "65536");
  EXPECT_THAT(plain.check("memlock"), Only(Level::kNotNeeded));
  set_memlock(clinic, "65536");
  EXPECT_THAT(clinic.check("memlock", {{"SENNIT_TRANSPORTS", "tcp"}}), Only(Level::kNotNeeded));
  clinic.write("/proc/self/status", "Name:\tsennit\nCapEff:\t0000000000004000");
  clinic.write("/proc/self/uid_map", "         0          0 4294967295");
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kPassed, "CAP_IPC_LOCK"));
  clinic.write("/proc/self/uid_map", "         0       1000          1");
  EXPECT_THAT(clinic.check("memlock"), Only(Level::kProblem));
}

TEST(DoctorPtrace, TellsTheScopeFromOtherRefusals) {
  Clinic clinic(without_gpus(two_rails()));
  EXPECT_THAT(clinic.check("ptrace"), Only(Level::kUnchecked));
  clinic.context.read_error = EPERM;
  EXPECT_THAT(clinic.check("ptrace"), Only(Level::kAdvice, "process_vm_readv fails"));
  clinic.write("/proc/sys/kernel/yama/ptrace_scope", "1");
  EXPECT_THAT(clinic.check("ptrace"), Only(Level::kAdvice, "scope 1"));
  EXPECT_THAT(clinic.check("ptrace", {{"SENNIT_PROCESS_VM", "0"}}), Only(Level::kNotNeeded));
  clinic.write("/proc/self/status", "Name:\tsennit\nCapEff:\t0000000000080000");
  EXPECT_THAT(clinic.check("ptrace"), Only(Level::kAdvice, "process_vm_readv fails"));
  clinic.write("/proc/sys/kernel/yama/ptrace_scope", "3");
  EXPECT_THAT(clinic.check("ptrace"), Only(Level::kAdvice, "scope 3"));
  clinic.context.read_error = 0;
  EXPECT_THAT(clinic.check("ptrace"), Only(Level::kPassed));
}

TEST(DoctorCpuQuota, TakesTheTightestGroupAboveTheProcess) {
  Clinic clinic(without_gpus(two_rails()));
  clinic.context.ranks = 4;
  clinic.write("/proc/self/cgroup", "0::/pod/job");
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kUnchecked));
  clinic.write("/sys/fs/cgroup/cgroup.controllers", "cpu");
  clinic.write("/sys/fs/cgroup/pod/job/cpu.max", "max 100000");
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kPassed, "no quota"));
  clinic.write("/sys/fs/cgroup/pod/job/cpu.max", "400000 100000");
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kPassed, "4 CPUs"));
  clinic.write("/sys/fs/cgroup/pod/cpu.max", "75000 50000");
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kAdvice, "1.5 CPUs throttles 4 ranks"));
  clinic.context.is_users_job = true;
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kProblem));
}

TEST(DoctorCpuQuota, ReadsTheFirstVersionInAContainerAndCountsCpus) {
  Clinic clinic(without_gpus(two_rails()));
  clinic.write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1234\n0::/");
  clinic.write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  clinic.write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000");
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kAdvice, "0.5 CPUs"));
  clinic.write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  clinic.context.ranks = clinic.context.cpus = 2;
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kPassed));
  clinic.context.ranks = 3;
  EXPECT_THAT(clinic.check("cpu_quota"), Only(Level::kAdvice, "3 ranks take turns on 2 CPUs"));
}

}  // namespace
}  // namespace sennit::command::doctor
