#include "topology/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

namespace sennit {
namespace {

// The tightest limit on the way from this process's control group up to the root. A version 1 hierarchy shows only a
// container's own.
double detect_cpu_quota() {
  double tightest = INFINITY, quota = 0, period = 0;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::string path = line.substr(3);; path.erase(path.rfind('/'))) {
      if (std::ifstream("/sys/fs/cgroup" + path + "/cpu.max") >> quota >> period) {
        tightest = std::min(tightest, quota / period);
      }
      if (path.find('/') == std::string::npos) break;
    }
  }
  if (std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota && quota > 0 &&
      std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period) {
    tightest = std::min(tightest, quota / period);
  }
  return std::isfinite(tightest) ? tightest : 0;
}

uint64_t detect_cache_bytes() {
  uint64_t largest = 0, kibibytes = 0;
  for (int index = 0;
       std::ifstream("/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index) + "/size") >> kibibytes;
       ++index) {
    largest = std::max(largest, kibibytes << 10);
  }
  constexpr uint64_t kTypical = 32 << 20;
  return largest != 0 ? largest : kTypical;
}

}  // namespace

HostShare HostShare::detect() {
  HostShare share{{}, detect_cpu_quota(), detect_cache_bytes()};
  std::array<cpu_set_t, 8> sets{};
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) share.cpus.set();
  for (size_t cpu = 0; cpu < sizeof sets * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) share.cpus.set(cpu % share.cpus.size());
  }
  return share;
}

void spread_out(int rank) {
  cpu_set_t allowed, one;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  CPU_ZERO(&one);
  for (int cpu = 0, skip = rank % CPU_COUNT(&allowed); CPU_COUNT(&one) == 0; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && skip-- == 0) CPU_SET(cpu, &one);
  }
  if (sched_setaffinity(0, sizeof one, &one) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

bool is_crowded(std::span<const HostShare> ranks) {
  decltype(HostShare::cpus) all;
  for (const HostShare& rank : ranks) all |= rank.cpus;
  return all.count() < ranks.size() || std::any_of(ranks.begin(), ranks.end(), [&](const HostShare& rank) {
           const auto confined = [&](const HostShare& other) { return (other.cpus & ~rank.cpus).none(); };
           return static_cast<size_t>(std::count_if(ranks.begin(), ranks.end(), confined)) > rank.cpus.count() ||
                  (rank.cpu_quota != 0 && rank.cpu_quota < static_cast<double>(ranks.size()));
         });
}

}  // namespace sennit
