#include "doctor/roster.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/settings.h"
#include "failure.h"

namespace sennit::command::doctor {
namespace {

struct Neighbour {
  uint64_t machine;
  uint64_t pid_space;
  pid_t pid;
  const void* readable;  // in that process
  cpu_set_t cpus;
};

// A real call also meets seccomp and security modules, which no file tells of.
int try_to_read(const Neighbour& other) {
  char byte = 0;
  const iovec local{&byte, 1}, remote{const_cast<void*>(other.readable), 1};
  return process_vm_readv(other.pid, &local, 1, &remote, 1, 0) == 1 ? 0 : errno;
}

// Returns this rank's place among those of its machine.
int meet_neighbours(const Job& job, Context& context) {
  struct stat pid_space {};
  stat("/proc/self/ns/pid", &pid_space);
  Neighbour own{machine_id(), pid_space.st_ino, getpid(), "readable", {}};
  sched_getaffinity(0, sizeof own.cpus, &own.cpus);
  const std::vector<Neighbour> all = job.gather(&own);
  const bool may_read = read_choice(kProcessVmSetting) != 0;
  int place = 0;
  context.ranks = 0;
  for (int rank = 0; rank < job.processes(); ++rank) {
    const Neighbour& other = all[rank];
    context.spans_machines |= other.machine != own.machine;
    if (other.machine != own.machine) continue;
    ++context.ranks;
    place += rank < job.process();
    CPU_OR(&own.cpus, &own.cpus, &other.cpus);
    if (may_read && !context.read_error && rank != job.process() && other.pid_space == own.pid_space) {
      context.read_error = try_to_read(other);
    }
  }
  context.cpus = CPU_COUNT(&own.cpus);
  return place;
}

int nic_distance_of(const Subject& subject, const std::string& bus_id) {
  const int gpu = subject.machine.find_bus_id(bus_id);
  if (!subject.survey.is_chosen(gpu)) return 0;
  const topo::PortId port = subject.survey.routes.nearest_port(gpu);
  return port.node == topo::kNoNode ? 0 : static_cast<int>(subject.survey.routes.path(gpu, port).distance);
}

}  // namespace

Roster call_roll(const Job& job, const Subject* subject, Context& context) {
  const int place = meet_neighbours(job, context);
  Roster roster;
  Seat own{machine_id(), kernel_id()};
  store_text(own.host, host_name());
  if (subject != nullptr) {
    own.tcp_gbps = nominal_tcp_gbps(*subject);
    own.rdma_gbps = nominal_rdma_gbps(*subject);
  }
  try {
    if (context.cuda.count > 0) {
      roster.gpu = Gpu::open(place % context.cuda.count);
      own.is_simulated = roster.gpu->name().find("simulator") != std::string::npos;
      std::string bus_id = roster.gpu->bus_id();
      for (char& letter : bus_id) letter = static_cast<char>(std::tolower(letter));
      store_text(own.gpu, bus_id);
      if (subject != nullptr) own.nic_distance = nic_distance_of(*subject, bus_id);
    }
  } catch (const Failure& failure) {
    context.cuda = {0, failure.what()};
    context.needs_gpus = true;
  }
  roster.seats = job.gather(&own);
  return roster;
}

Findings gather_findings(const Job& job, const Findings& own, const Seats& seats) {
  const std::string bytes = encode(own);
  const size_t size = bytes.size();
  const std::vector<size_t> sizes = job.gather(&size);
  std::string all(std::accumulate(sizes.begin(), sizes.end(), size_t{0}), '\0');
  require(
      sennit_all_gather_v(bytes.data(), all.data(), sizes.data(), nullptr, SENNIT_UINT8, job.comm(), SENNIT_BLOCKING));
  Findings merged;
  std::string_view rest = all;
  for (size_t rank = 0; rank < sizes.size(); rest.remove_prefix(sizes[rank++])) {
    merge(merged, decode(rest.substr(0, sizes[rank])), text_in(seats[rank].host));
  }
  return merged;
}

}  // namespace sennit::command::doctor
