// The limits that the system puts on a rank.
#include <linux/capability.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <system_error>

#include "base/settings.h"
#include "doctor/checks/checks.h"
#include "report/words.h"
#include "units.h"

namespace sennit::command::doctor {
namespace {

// Across machines a communicator pins some 64 MiB, and programs have several, and register windows too.
constexpr uint64_t kLeastLockedBytes = 128 << 20, kAmpleLockedBytes = 1 << 30;

// The word after `key` in a file of /proc, or empty.
std::string word_after(const topo::Sysfs& sysfs, const char* path, const std::string& key) {
  const std::string page = sysfs.first_page(path);
  const size_t start = page.find('\n' + key);
  std::string word;
  if (start != std::string::npos) std::istringstream(page.substr(start + 1 + key.size())) >> word;
  return word;
}

bool has_capability(const topo::Sysfs& sysfs, int capability) {
  return (std::strtoull(word_after(sysfs, "/proc/self/status", "CapEff:").c_str(), nullptr, 16) >> capability & 1) != 0;
}

// The first one maps every user.
bool is_in_user_namespace(const topo::Sysfs& sysfs) {
  const std::string map = sysfs.text("/proc/self/uid_map");
  return !map.empty() && !map.ends_with(" 4294967295");
}

// In CPUs, the tightest of this process's control group and those above it. Nothing if no group can be seen.
std::optional<double> find_quota(const topo::Sysfs& sysfs) {
  std::optional<double> least;
  std::istringstream groups(sysfs.first_page("/proc/self/cgroup"));
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':'), second = line.find(":/");
    if (second == std::string::npos || first == second) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool is_unified = controllers.empty();
    if (!is_unified && std::ranges::count(split_list(controllers), "cpu") == 0) continue;
    const std::string mount = "/sys/fs/cgroup" + (is_unified ? "" : '/' + controllers);
    if (!sysfs.has(mount + (is_unified ? "/cgroup.controllers" : ""))) continue;
    least = least.value_or(INFINITY);
    // A container may have its own group at the mount, under a path that leads nowhere.
    std::string group = line.substr(second + 1) + '/';
    for (size_t slash = 0; (slash = group.rfind('/')) != std::string::npos;) {
      group.resize(slash);
      const std::string folder = mount + group;
      double quota = 0, period = 0;  // "max" and -1 stand for no quota
      std::istringstream(is_unified ? sysfs.text(folder + "/cpu.max")
                                    : sysfs.text(folder + "/cpu.cfs_quota_us") + ' ' +
                                          sysfs.text(folder + "/cpu.cfs_period_us")) >>
          quota >> period;
      if (quota > 0 && period > 0) least = std::min(*least, quota / period);
    }
  }
  return least;
}

}  // namespace

Findings check_memlock(const Subject& subject) {
  if (subject.ports_in_use().empty()) return {not_needed("no RDMA port is in use")};
  const std::string limit = word_after(subject.sysfs, "/proc/self/limits", "Max locked memory");
  if (limit.empty()) return {unchecked("/proc/self/limits cannot be read", "`ulimit -l` should say unlimited.")};
  if (limit == "unlimited") return {passed("unlimited")};
  if (has_capability(subject.sysfs, CAP_IPC_LOCK) && !is_in_user_namespace(subject.sysfs)) {
    return {passed("CAP_IPC_LOCK lifts the limit")};
  }
  const uint64_t bytes = std::strtoull(limit.c_str(), nullptr, 10);
  const std::string text = "a rank may lock " + format_bytes(bytes);
  if (bytes >= kAmpleLockedBytes) return {passed(text)};
  const char* remedy =
      "Set memlock to unlimited in /etc/security/limits.conf, LimitMEMLOCK=infinity for the launcher's service, or "
      "`docker run --ulimit memlock=-1`.";
  return {bytes < kLeastLockedBytes ? problem(text + ", which is too little for RDMA's buffers", remedy)
                                    : advice(text + ", which is enough for only a few communicators on RDMA", remedy)};
}

// Never a problem, since staged copies take the call's place and are no slower.
Findings check_ptrace(const Subject& subject) {
  if (read_choice(kProcessVmSetting) == 0) return {not_needed(fmt::format("{} is 0", kProcessVmSetting.name))};
  const std::optional<int> error = subject.context.read_error;
  if (error == 0) return {passed("ranks can read each other's memory")};
  const char* loss = "so the direct protocol works only on windows";
  const int scope = static_cast<int>(subject.sysfs.number("/proc/sys/kernel/yama/ptrace_scope"));
  if (scope >= 3 || (scope > 0 && !has_capability(subject.sysfs, CAP_SYS_PTRACE))) {
    return {advice(fmt::format("ptrace scope {} keeps ranks from reading each other's memory, {}", scope, loss),
                   scope >= 3 ? "Use windows, or set kernel.yama.ptrace_scope=0 in /etc/sysctl.conf and reboot."
                              : "Use windows, run `sysctl kernel.yama.ptrace_scope=0`, or grant CAP_SYS_PTRACE.")};
  }
  if (error) {
    return {
        advice(fmt::format("process_vm_readv fails ({}), {}", std::generic_category().message(*error), loss),
               "Use windows, or allow the call in the container's seccomp profile, as `--cap-add SYS_PTRACE` does.")};
  }
  if (subject.context.spans_machines && subject.context.ranks == 1) return {not_needed("one rank on the machine")};
  return {unchecked("no ptrace scope is in the way, but there was no second rank to try process_vm_readv on",
                    "Run `sennit doctor` alone there, or with two ranks on each machine.")};
}

Findings check_cpu_quota(const Subject& subject) {
  const Context& context = subject.context;
  const std::optional<double> quota = find_quota(subject.sysfs);
  const std::string ranks = counted(context.ranks, "rank");
  Findings found;
  if (!quota) {
    found.push_back(unchecked("the control group cannot be read", "Mount /sys/fs/cgroup, or ask the scheduler."));
  } else if (*quota < context.ranks) {
    found.push_back({"", context.is_users_job ? Level::kProblem : Level::kAdvice,
                     fmt::format("a quota of {} CPUs throttles {}, and waiting spends it", three_digits(*quota), ranks),
                     "Allow a CPU for each rank at least: `docker run --cpus`, Kubernetes' limits.cpu, or CPUQuota=."});
  }
  if (context.cpus > 0 && context.cpus < context.ranks) {
    found.push_back(advice(fmt::format("{} take turns on {}", ranks, counted(context.cpus, "CPU")),
                           "Start fewer ranks, or widen their binding, as with `srun --cpus-per-task`."));
  }
  if (!found.empty() || !quota) return found;
  return {passed(std::isinf(*quota) ? "no quota" : fmt::format("{} CPUs for {}", three_digits(*quota), ranks))};
}

}  // namespace sennit::command::doctor
