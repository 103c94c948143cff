#include "topology/detect/placement.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/descriptor.h"
#include "topology/detect/sysfs.h"

namespace sennit::topo {

Cpu cpu_near(const Machine& machine, const std::string& bus_id) {
  const int device = machine.find_bus_id(bus_id);
  const int cpu = device == kNoNode ? kNoNode : machine.cpu_of(device);
  return cpu == kNoNode || machine.all_of(NodeKind::kCpu).size() < 2 ? Cpu{} : machine.nodes[cpu].cpu;
}

bool prefer_memory_of(const Cpu& node, std::byte* start, size_t bytes) {
  constexpr int kMostNodes = 1024, kWordBits = 8 * sizeof(unsigned long);
  const auto address = reinterpret_cast<uintptr_t>(start);
  const uintptr_t first = round_up(address, page_size()), end = (address + bytes) / page_size() * page_size();
  if (node.numa < 0 || node.numa >= kMostNodes || first >= end) return false;
  std::array<unsigned long, kMostNodes / kWordBits> nodes{};
  nodes[node.numa / kWordBits] = 1UL << node.numa % kWordBits;
  // The kernel reads one bit fewer than it is told.
  return syscall(SYS_mbind, first, end - first, long{MPOL_PREFERRED}, nodes.data(), kMostNodes + 1L, 0L) == 0;
}

bool keep_thread_on(const Cpu& node) {
  std::array<cpu_set_t, 8> allowed{}, kept{};
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return false;
  for (const size_t cpu : numbers_in_list(node.cpus)) {
    if (CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) CPU_SET_S(cpu, sizeof kept, kept.data());
  }
  return CPU_COUNT_S(sizeof kept, kept.data()) != 0 && sched_setaffinity(0, sizeof kept, kept.data()) == 0;
}

}  // namespace sennit::topo
