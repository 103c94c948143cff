#include "launch/cores.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "failure.h"
#include "topology/detect/detect.h"

namespace sennit::command {
namespace {

// Room for the most CPUs that Linux supports; one cpu_set_t holds 1024.
constexpr int kMaxCpus = 8192;
using CpuMask = cpu_set_t[kMaxCpus / CPU_SETSIZE];

// Names a core by its first hardware thread.
int core_of(int cpu) {
  std::ifstream siblings(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  int first = 0;
  return siblings >> first ? first : cpu;
}

// Many machines number their CPUs alternately across packages.
std::vector<int> neighbours_together(const std::vector<int>& cpus) {
  std::vector<std::vector<int>> singles(cpus.size());
  std::transform(cpus.begin(), cpus.end(), singles.begin(), [](int cpu) { return std::vector{cpu}; });
  std::vector<int> order = topo::order_by_cpu_lists(singles);
  for (int& place : order) place = cpus[place];
  return order;
}

}  // namespace

std::vector<int> allowed_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask) != 0) throw system_failure("read the CPU affinity");
  std::vector<int> cpus;
  for (size_t cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask)) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<int> assign_cpus(int ranks, Binding binding) {
  if (binding == Binding::kNone) return {};
  std::map<int, int> threads_of_core;
  std::vector<std::pair<int, int>> order;  // (position within its core, CPU)
  for (const int cpu : neighbours_together(allowed_cpus())) order.emplace_back(threads_of_core[core_of(cpu)]++, cpu);
  if (binding == Binding::kAuto && ranks > std::ssize(order)) return {};
  std::stable_sort(order.begin(), order.end(), [](auto& a, auto& b) { return a.first < b.first; });

  std::vector<int> cpus(ranks);
  for (size_t rank = 0; rank < cpus.size(); ++rank) cpus[rank] = order[rank % order.size()].second;
  return cpus;
}

void bind_to_cpu(int cpu) {
  CpuMask mask{};
  CPU_SET_S(cpu, sizeof mask, mask);
  if (sched_setaffinity(0, sizeof mask, mask) != 0) {
    throw system_failure(fmt::format("bind a rank to CPU {}", cpu));
  }
}

}  // namespace sennit::command
